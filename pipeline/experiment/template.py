"""A key's value, parsed once as its field's type asks, and filled in for any combination of the axes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from pipeline import shell
from pipeline.experiment import files, scripts, words
from pipeline.experiment.forms import Form
from pipeline.experiment.keys import Kind, advice
from pipeline.experiment.matrix import Choice, Lookup, Matrix
from pipeline.experiment.tree import Node
from pipeline.experiment.values import Invalid

Fill = Callable[[Choice], object]
FillItems = Callable[[Choice], Sequence[object]]


@dataclass
class Templates:
    matrix: Matrix
    _items: dict[Node, list[tuple[Node, FillItems]]] = field(default_factory=dict)

    def compile(self, node: Node, kind: Kind, key: str) -> Fill | None:
        """Reports a value with a mistake, and gives None for it. A list or mapping leaves out its wrong parts."""
        kind = next((each for each in kind.alternatives if _shape(each) == node.shape), kind.alternatives[0])
        if kind.form is Form.SCRIPT:
            return self._script(node, key)
        if kind.item:
            return self._list(node, kind, kind.item, key)
        if node.shape != _shape(kind):
            self._report_shape(node, _shape(kind), key)
            return None
        if isinstance(node.value, dict):
            children = self.known(node, kind, f"{key}.")
            fills = {name: self.compile(child, each, f"{key}.{name}") for name, (child, each) in children.items()}
            return lambda choice: {name: fill(choice) for name, fill in fills.items() if fill}
        fill_words = self._text(node, kind, key, several=False)
        return (lambda choice: fill_words(choice)[0]) if fill_words else None

    def known(self, node: Node, kind: Kind, prefix: str, others: Iterable[str] = ()) -> dict[str, tuple[Node, Kind]]:
        """The entries of a mapping that are set, with their types. Reports unknown keys."""
        assert isinstance(node.value, dict)
        fields, problems = kind.fields or {}, self.matrix.problems
        known = {}
        for name, child in node.value.items():
            if not (child_kind := kind.entry or fields.get(name)):
                is_axis = not prefix and name in self.matrix.names
                fix = f"Did you mean matrix.{name}?" if is_axis else advice(name, [*fields, *others])
                problems.add(child.key or child, f'"{prefix}{name}" is not a key', fix)
            elif not child.is_null:
                known[name] = child, child_kind
            elif child.value == "~" and fields and (child_kind.item or child_kind).form is Form.WORD:
                fix = "Write '~' in quotes for the home folder, or null for no value."
                problems.add(child, f"{prefix}{name}: a bare ~ means null in YAML", fix)
        return known

    def find(self, node: Node, location: Iterable[str | int], choice: Choice) -> tuple[Node, list[str]]:
        """The node behind a place in a filled-in value, or the nearest one around it, and the keys that lead there."""
        keys = []
        for step in location:
            if isinstance(step, int):
                origins = [item for item, fill in self._items.get(node, ()) for _ in fill(choice)]
                node = origins[step] if step < len(origins) else node
            elif step in node.entries:
                node = node.entries[step]
                keys.append(step)
            else:
                break
        return node, keys

    def _list(self, node: Node, kind: Kind, item_kind: Kind, key: str) -> Fill | None:
        reported = self.matrix.problems.reported
        if kind.form is Form.ARGUMENTS:
            words.check_no_shell(node, self.matrix, is_command=key == "command")
        items: list[tuple[Node, FillItems]]
        if kind.form is Form.ARGUMENTS and isinstance(node.value, str):
            line = words.split(node.value, node, self.matrix)
            items = [(node, words.filler(parts, shell.escape, several=True)) for parts in line]
        else:
            items = [(item, fill) for item in node.items if (fill := self._item(item, item_kind, key))]
        if self.matrix.problems.reported > reported and (kind.form is Form.ARGUMENTS or not items):
            return None
        self._items[node] = items
        return lambda choice: [value for _, fill in items for value in fill(choice)]

    def _item(self, node: Node, kind: Kind, key: str) -> FillItems | None:
        if isinstance(node.value, str) and _shape(kind) == node.shape:
            return self._text(node, kind, key, several=True)
        fill = self.compile(node, kind, key)
        return (lambda choice: [fill(choice)]) if fill else None

    def _text(self, node: Node, kind: Kind, key: str, several: bool) -> words.FillWords | None:
        text, reported = str(node.value), self.matrix.problems.reported
        fill: words.FillWords
        if kind.form is Form.CONTROLLER_PATH:
            fill = files.filler(text, node, self.matrix, key)
        elif kind.form is Form.WORD:
            fill = words.filler(words.word(text, node, self.matrix), shell.escape, several)
        else:
            fill = words.filler(words.plain(text, node, self.matrix), str, several)
        return fill if self.matrix.problems.reported == reported else None

    def _script(self, node: Node, key: str) -> Fill | None:
        problems = self.matrix.problems
        reported = problems.reported
        lines = {line: line.value for line in node.items if isinstance(line.value, str)}
        for line in node.items:
            if line not in lines:
                self._report_shape(line, "shell lines", key)

        def lookup(placeholder: str) -> Lookup | None:
            return self.matrix.lookup(placeholder, next((line for line in lines if placeholder in lines[line]), node))

        fill_script = scripts.filler("\n".join(lines.values()), lookup)

        def fill(choice: Choice) -> str:
            try:
                return fill_script(choice)
            except Invalid as invalid:
                problems.add(node, f"{key}: {invalid.message}", invalid.fix)
                return ""

        return fill if problems.reported == reported else None

    def _report_shape(self, node: Node, wanted: str, key: str) -> None:
        if wanted == "a mapping":
            fix = f"Write {key.rpartition('.')[2]}: {{name: value}}, with a space after each colon."
        elif isinstance(node.value, dict):
            fix = "Put text that holds ': ' in quotes."
        else:
            fix = "To try several values, make them an axis under matrix and write ${{ axis }} here. Quote [text]."
        self.matrix.problems.add(node, f"{key}: takes {wanted}, not {node.shape}", fix)


def _shape(kind: Kind) -> str:
    return "a mapping" if kind.entry or kind.fields is not None else "a list" if kind.item else "a single value"
