"""Takes the secrets that were typed out of a document, and leaves variables in their place."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from pipeline import shell
from pipeline.experiment import scripts, secrets, syntax
from pipeline.experiment.matrix import PLACEHOLDER, Matrix, Reference
from pipeline.experiment.secrets import Found
from pipeline.experiment.tree import Node, Problems, Source

Key = tuple[str, ...]

_SCRIPTS = {("init",), ("build",), ("before",), ("after",), ("load", "ready"), ("load", "command")}
_ARGUMENTS = {("command",), ("profiler-args",), ("mpi", "args"), ("slurm", "options")}
_VARIABLE = r"\$\$|(\$[A-Za-z_{])"
_QUOTED = r"""'([^']*)'|"((?:\\.|[^"\\])*)"|(\\.)"""
_TYPED_WORD = re.compile(rf"""(?:{PLACEHOLDER}|{_QUOTED}|[^\s'"\\|&;<>])+""", re.DOTALL)


@dataclass
class Extraction:
    values: dict[str, str] = field(default_factory=dict)
    """Each secret, by the name of the variable that stands for it."""
    places: dict[Key, None] = field(default_factory=dict)
    """The keys that held a secret."""
    refused: list[str] = field(default_factory=list)
    _set: set[str] = field(default_factory=set)
    _used: set[str] = field(default_factory=set)

    def document(self, document: Node) -> Node:
        self._set = set(document.entries["environment"].entries if "environment" in document.entries else ())
        self._used = {name for text in document.texts() for name in re.findall(r"\$\{?(\w+)", text)}
        # The variables of `environment` get their own names, wherever else their values stand.
        self._node(document.entries.get("environment", Node({}, document.source)), ("environment",))
        cleaned = self._node(document, ())
        # A secret may stand again, without its name, above the place that gave it away.
        return self._node(document, ()) if self.values else cleaned

    def override(self, text: str) -> str:
        """A `--set` as it may be stored. A later one may have replaced it, so it is read by itself."""
        dotted, _, value = text.partition("=")
        typed = syntax.parse(value, Source("--set", value.splitlines() or [""], Path()), Problems())
        own = replace(self, values=dict(self.values), places={})
        cleaned = _plain(own._node(typed, tuple(dotted.strip().split("."))))
        if cleaned == _plain(typed):
            return text
        return f"{dotted}={cleaned if re.fullmatch(r'[$][A-Za-z0-9_]+', str(cleaned)) else json.dumps(cleaned)}"

    def refuse_in_axes(self, document: Node, matrix: Matrix) -> None:
        """The values of axes name the cases, and are printed everywhere."""
        uses = [(name, f"${{{{ {name} }}}}") for name in matrix.axes]
        for key, node in _texts(document, ()):
            if key[0] == "environment" and re.fullmatch(PLACEHOLDER, str(node.value)):
                uses.append((key[-1], str(node.value)))
            elif "${{" in node.value:
                uses += re.findall(rf"""(?<![\w-])([\w-]+)=["']?({PLACEHOLDER})""", str(node.value))
        fed = {
            text
            for name, placeholder in uses
            if secrets.is_secret_name(name) and isinstance(reference := matrix.lookup(placeholder, document), Reference)
            for text in reference.texts
            if secrets.is_secret(name, text) and secrets.is_distinctive(text)
        }
        for key, node in _texts(matrix.node, ("matrix",)) if matrix.node else ():
            text = str(node.value)
            is_known = text in self.values.values() or (len(key) > 2 and secrets.is_secret(key[-1], text))
            found = [text[one.start : one.end] for one in secrets.find_secrets(text)]
            if text in fed or any(map(secrets.is_distinctive, [text] if is_known else found)):
                self.refused.append(text)
                message = f"matrix.{key[1]}: this looks like a secret, and the values of an axis are printed everywhere"
                fix = 'Use plain names, and let init choose: case ${{ axis }} in a) export X="$A_TOKEN" ;; esac.'
                matrix.problems.add(node, message, fix)

    def _node(self, node: Node, key: Key) -> Node:
        if isinstance(node.value, dict):
            return replace(node, value={name: self._node(child, (*key, name)) for name, child in node.value.items()})
        texts = [item.value for item in node.items if isinstance(item.value, str)]
        if not key or len(texts) < len(node.items):
            return node
        if key in _SCRIPTS:
            script = "\n".join(texts)
            cleaned = scripts.with_variables(script, self._find(script), self._name)
            changed = node if cleaned == script else replace(node, value=cleaned, unquoted=False)
        elif key == ("description",) and isinstance(node.value, str):
            known = tuple(filter(secrets.is_distinctive, self.values.values()))
            has_any = self._find(node.value)
            changed = replace(node, value=secrets.mask(node.value, known), unquoted=False) if has_any else node
        elif key[0] == "environment" or key in _ARGUMENTS:
            if isinstance(node.value, list) or key == ("environment",):
                words = [self._item(text, texts[:place]) for place, text in enumerate(texts)]
            else:
                words = [self._line(texts[0]) if key in _ARGUMENTS else self._value(key[-1], texts[0])]
            items = [replace(item, value=word) for item, word in zip(node.items, words, strict=True)]
            changed = node if words == texts else replace(node, value=items if node.items is node.value else words[0])
        else:
            return node
        if changed is not node:
            self.places[key] = None
        return changed

    def _value(self, name: str, word: str) -> str:
        value = shell.unescape(word)
        is_typed = not any(re.findall(_VARIABLE, word))
        if is_typed and (secrets.is_secret(name, value) or self._find(value)):
            return f"${self._name(name, value, is_its_own=True)}"
        return self._words(word)

    def _line(self, text: str) -> str:
        """A command line, word by word, since its quotes may begin and end anywhere in a secret."""
        earlier: list[str] = []

        def cleaned(typed: re.Match[str]) -> str:
            word = re.sub(_QUOTED, _unquoted, typed[0], flags=re.DOTALL)
            new = self._item(word, earlier)
            earlier.append(word)
            if new == word or word == typed[0]:
                return typed[0] if new == word else new
            home = "~/" * typed[0].startswith("~/")
            return home + shell.quote(new.removeprefix(home))

        return _TYPED_WORD.sub(cleaned, text)

    def _item(self, word: str, earlier: list[str]) -> str:
        """One word of a command. After `-c` it is a script, in which an assignment ends at a space."""
        before, (name, _, value) = " ".join(earlier[-2:]), word.partition("=")
        if re.search(r"(^| )-\w*c$", before):
            return self._words(word)
        if re.fullmatch(r"[\w-]+", name) and secrets.is_secret(name, value):
            return f"{name}={self._value(name, value)}"
        # The words before it may give it away, and then all of it is their value.
        unbroken = re.sub(r"""[\s'"\\;&|<>()`}$]""", "_", word)
        for found in secrets.find_secrets(f" {before} {unbroken}"):
            start = found.start - len(before) - 2
            if start >= 0 and not secrets.find_secrets(word) and not any(re.findall(_VARIABLE, word)):
                return f"{word[:start]}${self._name(found.name, shell.unescape(word[start:]))}"
        return self._words(word)

    def _words(self, text: str) -> str:
        for found in reversed(self._find(text)):
            typed = text[found.start : found.end]
            if not any(re.findall(_VARIABLE, typed)):
                text = f"{text[: found.start]}${{{self._name(found.name, shell.unescape(typed))}}}{text[found.end :]}"
        return text

    def _find(self, text: str) -> list[Found]:
        again = (
            Found(*match.span(), name)
            for name, value in self.values.items()
            if value in text and secrets.is_distinctive(value)
            for match in re.finditer(rf"(?<![A-Za-z0-9]){re.escape(value)}(?![A-Za-z0-9])", text)
        )
        return secrets.without_overlap([*secrets.find_secrets(text), *again])

    def _name(self, wanted: str, value: str, *, is_its_own: bool = False) -> str:
        """A name that the file has already may mean something else, unless the secret was assigned to it."""
        taken = set() if is_its_own else self._set if wanted.isupper() else self._set | self._used
        wanted = secrets.variable_for(wanted).lstrip("_0123456789") or "SECRET"
        if known := next((name for name in self.values if self.values[name] == value), None):
            return known
        names = (f"{wanted}_{number}" if number > 1 else wanted for number in count(1))
        name = next(name for name in names if name not in self.values and name not in taken)
        self.values[name] = value
        return name


def _unquoted(piece: re.Match[str]) -> str:
    single, double, escaped = piece.groups()
    if single is not None:
        return single
    sign = "." if escaped else r'["\\$`\n]'
    return re.sub(rf"(?s)\\({sign})", lambda found: shell.escape(found[1].strip("\n")), escaped or double)


def _texts(node: Node, key: Key) -> Iterator[tuple[Key, Node]]:
    if isinstance(node.value, str):
        yield key, node
    elif isinstance(node.value, list):
        yield from (text for item in node.value for text in _texts(item, key))
    else:
        yield from (text for name, child in node.value.items() for text in _texts(child, (*key, name)))


def _plain(node: Node) -> object:
    if isinstance(node.value, dict):
        return {name: _plain(child) for name, child in node.value.items()}
    return [*map(_plain, node.value)] if isinstance(node.value, list) else None if node.is_null else node.value
