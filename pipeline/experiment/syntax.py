"""Turns YAML text into a tree and back. Every scalar stays the text that was typed.

The tree is composed here from the parser's events, so that a limit stops the reading as soon as it is passed.
PyYAML's C composer would overflow the stack on deep nesting first.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import yaml
from yaml.reader import Reader

from pipeline.experiment.tree import Node, Problems, Source

MAX_DEPTH = 20
MAX_VALUES = 150_000
MAX_CHARACTERS = 5_000_000

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TAGS = {None, *(f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "seq", "map"))}
_QUOTE_PLACEHOLDER = "Inside [ ] or { }, put a value with ${ in quotes: ['${{ name }}']."


def parse(text: str, source: Source, problems: Problems, indent: int = 0) -> Node:
    """The one document in `text`, which starts `indent` columns into the first line of `source`."""
    if control := Reader.NON_PRINTABLE.search(text):
        at = source.position_after(" " * indent + text[: control.start()])
        problems.stop(at, f"the character U+{ord(control[0]):04X} is not allowed", "Remove it, and save as UTF-8.")
    composer = _Composer(text, source, problems, indent)
    try:
        documents = [document for document in composer.documents() if document.value != "" or not document.unquoted]
    except yaml.MarkedYAMLError as error:
        unfinished = error.context_mark and error.context in (
            "while scanning a quoted scalar",
            "while scanning a simple key",
        )
        at = source.position(*composer.place(error.context_mark if unfinished else error.problem_mark))
        problems.stop(at, f"this is not valid YAML: {error.problem}", _syntax_fix(error, at.source_line, text))
    if len(documents) > 1:
        problems.stop(documents[1], "a second document starts here", "Remove the ---, or make two files.")
    return documents[0] if documents else Node("", source, column=indent, unquoted=True)


def _syntax_fix(error: yaml.MarkedYAMLError, line: str, text: str) -> str:
    context = error.context or ""
    if "\t" in line:
        return "Replace the tab with spaces."
    if "\N{NO-BREAK SPACE}" in line:
        return "Replace the no-break space in this line with a plain one."
    if after_key := re.search(":\N{NO-BREAK SPACE}", text):
        number = len(text[: after_key.end()].splitlines())
        return f"Replace the no-break space after the colon in line {number} with a plain one."
    if line.startswith("```"):
        return "Remove the lines of ```, which are Markdown's."
    if "nesting" in str(error.problem):
        return f"Flatten it to at most {MAX_DEPTH} levels."
    if "flow" in context or "plain scalar" in context:
        return _QUOTE_PLACEHOLDER if "${" in line else "Look for a missing comma, ] or } here or above."
    if "escape" in str(error.problem):
        return "Put text with backslashes in 'single quotes'."
    if "quoted" in context:
        return "Close the quote."
    if "simple key" in context:
        return "Write key: value, with a space after the colon."
    return "Check the indentation. Quote the whole value if it holds ': ' or starts with a quote or another sign."


class _Composer:
    def __init__(self, text: str, source: Source, problems: Problems, indent: int) -> None:
        self.events: Iterator[Any] = yaml.parse(text, _LOADER)
        self.source, self.problems, self.indent = source, problems, indent
        self.anchors: dict[str, tuple[Node, int, int, int]] = {}
        self.values = self.characters = self.deepest = 0

    def documents(self) -> Iterator[Node]:
        return (self.node(event, 0) for event in self.events if isinstance(event, yaml.NodeEvent))

    def place(self, mark: Any) -> tuple[int, int]:
        return mark.line, mark.column + (0 if mark.line else self.indent)

    def node(self, event: Any, depth: int) -> Node:
        node = Node("", self.source, *self.place(event.start_mark), event.end_mark.line)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                fix = f"Define &{event.anchor} above and outside this place, or quote the text."
                self.problems.stop(node, f"*{event.anchor} is not defined yet", fix)
            anchored, values, characters, height = self.anchors[event.anchor]
            self.count(node, values, characters, depth + height)
            return replace(anchored, key=None)
        if event.tag not in _TAGS:
            self.problems.add(node, f"the tag {event.tag} is not supported", "Remove it, or quote the text.")
        values, characters, deepest, self.deepest = self.values, self.characters, self.deepest, depth
        if isinstance(event, yaml.ScalarEvent):
            node.value, node.unquoted = event.value, not event.style and not event.tag
            self.count(node, 1, len(event.value), depth)
            if "\0" in event.value:
                self.problems.add(node, "a NUL character cannot be passed to a program", "Remove it.")
                node.value = event.value.replace("\0", "")
        else:
            self.count(node, 1, 0, depth)
            children = self.children(depth + 1)
            node.value = children if isinstance(event, yaml.SequenceStartEvent) else self.mapping(children)
        if event.anchor:
            self.anchors[event.anchor] = node, self.values - values, self.characters - characters, self.deepest - depth
        self.deepest = max(self.deepest, deepest)
        return node

    def children(self, depth: int) -> list[Node]:
        nodes = []
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            nodes.append(self.node(event, depth))
        return nodes

    def count(self, node: Node, values: int, characters: int, depth: int) -> None:
        self.values += values
        self.characters += characters
        self.deepest = max(self.deepest, depth)
        if depth > MAX_DEPTH:
            self.problems.stop(node, f"this is nested more than {MAX_DEPTH} levels deep", "Flatten it.")
        if self.values > MAX_VALUES or self.characters > MAX_CHARACTERS:
            limit = f"{MAX_VALUES:,} values" if self.values > MAX_VALUES else f"{MAX_CHARACTERS:,} characters"
            self.problems.stop(node, f"the file has more than {limit}, aliases included", "Make it smaller.")

    def mapping(self, children: list[Node]) -> dict[str, Node]:
        own: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        for key, node in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key.value, str):
                self.problems.stop(key, f"{key.shape} cannot be a key", "Write a placeholder as ${{ name }}.")
            if key.value == "<<" and key.unquoted:
                for item in node.items:
                    if isinstance(item.value, dict):
                        merged |= {name: entry for name, entry in item.value.items() if name not in merged}
                    else:
                        self.problems.add(key, f"<< merges mappings, not {item.shape}", "Write <<: *anchor.")
            elif first := own.get(key.value):
                line = (first.key or first).position().line
                self.problems.add(key, f'"{key.value}" is already set on line {line}', "Keep one of the two.")
            else:
                node.key = key
                own[key.value] = node
        return merged | own


def dump(document: Node) -> str:
    """YAML that parses to the same tree."""
    events = [yaml.StreamStartEvent(), yaml.DocumentStartEvent(), *_events(document)]
    text: str = yaml.emit([*events, yaml.DocumentEndEvent(), yaml.StreamEndEvent()], allow_unicode=True, width=2**30)
    return text


def _events(node: Node) -> Iterator[yaml.Event]:
    if isinstance(node.value, str):
        yield _scalar(node.value, node.unquoted)
    elif isinstance(node.value, list):
        one_line = all(isinstance(item.value, str) for item in node.value)
        yield yaml.SequenceStartEvent(None, None, True, flow_style=one_line)
        for item in node.value:
            yield from _events(item)
        yield yaml.SequenceEndEvent()
    else:
        yield yaml.MappingStartEvent(None, None, True)
        for key, child in node.value.items():
            yield _scalar(key, key != "<<")
            yield from _events(child)
        yield yaml.MappingEndEvent()


def _scalar(text: str, unquoted: bool) -> yaml.Event:
    readable = "|" if "\n" in text else "" if unquoted else "'"
    needs_escapes = not text.replace("\n", "").isprintable()
    return yaml.ScalarEvent(None, None, (True, True), text, style='"' if needs_escapes else readable)
