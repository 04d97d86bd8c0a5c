"""A profile as text for a terminal. Names give way to the width, and keep their ends."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from rich.cells import cell_len, set_cell_size

from pipeline.profile.model import FunctionCost, Profile
from pipeline.profile.naming import display_names
from pipeline.profile.source import Annotated, HotLine
from pipeline.profile.tree import Node
from pipeline.reports.text import printable, size

# These would turn the rest of a line round, or break it.
_DIRECTIONS = re.compile("[\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def harmless(text: str) -> str:
    return _DIRECTIONS.sub(lambda found: ascii(found[0])[1:-1], printable(text))


class Screen:
    """Writes the views of one profile, all of whose weights get the same unit."""

    def __init__(self, profile: Profile, width: int) -> None:
        self._whole, self._unit, self._width = profile.total, profile.unit, width
        self._names = display_names(profile.all_functions())
        self._names_beside_module = display_names(self._names, shows_module=True)

    def amount(self, weight: float) -> str:
        if self._unit == "bytes":
            return size(weight)
        if self._unit != "seconds":
            return f"{weight:.0f}" if self._whole < 1e9 else f"{weight / 1e9:.3f} G"
        if self._whole < 0.1:
            return f"{weight * 1000:.1f} ms"
        return f"{weight:.3f} s" if self._whole < 1000 else f"{weight:.0f} s"

    def paragraph(self, text: str) -> list[str]:
        return textwrap.wrap(harmless(text), self._width, break_on_hyphens=False)

    def functions(self, costs: Sequence[FunctionCost]) -> Iterator[str]:
        names = [harmless(self._names_beside_module[cost.function]) for cost in costs]
        modules = [harmless(cost.module) for cost in costs]
        room = self._width - len(self._heads("self", "total")) - 2
        right = min(room // 3, max(map(cell_len, ["module", *modules])))
        left = min(room - right, max(map(cell_len, ["function", *names])))
        yield f"{self._heads('self', 'total')}{'function':{left}}  module"
        for cost, name, module in zip(costs, names, modules, strict=True):
            row = f"{set_cell_size(_fit(name, left), left)}  {_fit(module, room - left)}"
            yield (self._cells(cost.self, cost.total) + row).rstrip()

    def tree(self, nodes: Sequence[Node], *, has_self: bool) -> Iterator[str]:
        """Only a fork indents, so that a deep stack stays on the screen."""
        heads = self._heads("total", *["self"] * has_self)
        yield f"{heads}function"
        room = self._width - len(heads)
        for node, branch in zip(nodes, _branches(nodes), strict=True):
            branch = branch if len(branch) <= room // 2 else f"<{branch[1 - room // 2 :]}"
            name = _fit(harmless(self._names[node.function]), room - len(branch))
            yield self._cells(node.total, *[node.self] * has_self) + branch + name

    def lines(self, lines: Sequence[HotLine]) -> Iterator[str]:
        heads = self._heads("self")
        yield f"{heads}line"
        for line in lines:
            room = self._width - len(heads)
            place = _fit(harmless(f"{line.file}:{line.number}"), room * 3 // 5)
            name = _fit(harmless(self._names[line.function]), room - cell_len(place) - 2)
            yield f"{self._cells(line.self)}{place}  {name}"
            if line.text:
                yield " " * (len(heads) + 2) + _cut(harmless(line.text.strip().expandtabs(1)), room - 2)

    def source(self, one: Annotated) -> Iterator[str]:
        own, total = (f"{self.amount(weight)} ({weight / self._whole:.1%})" for weight in (one.self, one.total))
        name = " in ".join(filter(None, [one.function.name, one.function.module]))
        yield from self.paragraph(f"{name}: self {own}, total {total}")
        if not one.listings:
            yield from ["", *self.paragraph("Its samples have no line numbers. Native code needs -g for them.")]
        for listing in one.listings:
            yield from ["", *self.paragraph(listing.file), *self.paragraph(listing.note)]
            digits = max(4, len(str(listing.lines[-1].number)))
            yield f"{'self':>6} {'total':>6} {'line':>{digits + 1}}"
            texts = textwrap.dedent("\n".join((line.text or "").expandtabs(4) for line in listing.lines)).split("\n")
            for at, (line, text) in enumerate(zip(listing.lines, texts, strict=True)):
                if at and line.number != listing.lines[at - 1].number + 1 and line.text is not None:
                    yield f"{'...':>{15 + digits}}"
                start = f"{self._share(line.self)} {self._share(line.total)} {line.number:{digits + 1}}  "
                yield (start + _cut(harmless(text), self._width - len(start))).rstrip()
        for at, stretch in enumerate(one.instructions):
            digits = max(7, len(stretch[-1].address))
            heads = f"{'self':>6} {'line':>5}  {'address':>{digits}}  instruction"
            yield from [f"{'...':>{14 + digits}}"] if at else ["", heads]
            for step in stretch:
                number = step.line if step.line and step.file == one.function.file else ""
                start = f"{self._share(step.self)} {number:>5}  {harmless(step.address):>{digits}}  "
                yield start + _cut(harmless(step.text), self._width - len(start))

    def _share(self, weight: float) -> str:
        share = weight / self._whole
        return f"{'' if not weight else '<0.1%' if share < 0.0005 else f'{share:.1%}':>6}"

    def _cells(self, *weights: float) -> str:
        digits = len("1.23 MB" if self._unit == "bytes" else self.amount(self._whole))
        return "".join(f"{self.amount(one) if one else '':>{digits}} {self._share(one)}  " for one in weights)

    def _heads(self, *names: str) -> str:
        return "".join(f"{name:>{len(self._cells(0)) - 2}}  " for name in names)


def _branches(nodes: Sequence[Node]) -> Iterator[str]:
    """What stands before each name. An only child stands right under its parent."""
    has_next, depths = [False] * len(nodes), set[int]()
    for at in reversed(range(len(nodes))):
        has_next[at] = nodes[at].depth in depths
        depths = {depth for depth in depths if depth < nodes[at].depth} | {nodes[at].depth}
    margins: list[str] = []
    for node, is_followed in zip(nodes, has_next, strict=True):
        is_fork = is_followed or len(margins) > node.depth
        del margins[node.depth :]
        yield "".join(margins) + ("|- " if is_followed else "`- ") * is_fork
        margins.append(("|  " if is_followed else "   ") * is_fork)


def _fit(name: str, width: int) -> str:
    if cell_len(name) <= width:
        return name
    head = (width - 3) // 3
    return f"{set_cell_size(name, head)}...{set_cell_size(name[::-1], width - 3 - head)[::-1]}"


def _cut(text: str, width: int) -> str:
    return text if cell_len(text) <= width else f"{set_cell_size(text, width - 3)}..."
