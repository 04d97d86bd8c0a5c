"""The comparisons that end `run` and `report`."""

from textwrap import indent

from pipeline.cli.console import Console
from pipeline.commands.comparing import against_baseline, against_previous, stored_gate
from pipeline.reports import terminal
from pipeline.reports.comparison import as_answer, as_brief_text, as_json, as_markdown, as_short_text
from pipeline.reports.text import printable
from pipeline.store.result import Result
from pipeline.store.summary import Summary


class Comparisons:
    def __init__(self, result: Result, summary: Summary, console: Console, repeated: Result | None) -> None:
        self._result, self._summary, self._console = result, summary, console
        baseline = against_baseline(result, summary)
        previous = against_previous(result, summary, console.note, repeated)
        self._made = {name: one for name, one in {"previous": previous, "baseline": baseline}.items() if one}
        self._asked_for = {name: one for name, one in self._made.items() if one.gate or repeated or name == "baseline"}

    @property
    def verdict(self) -> str:
        """The answer of the comparison that the experiment asks for, if there is one."""
        return next(map(as_answer, reversed(self._asked_for.values())), "")

    def show(self) -> int:
        """Adds them to the console's last document, and returns the gate's exit status."""
        result, console, made = self._result, self._console, self._made
        for name, comparison in made.items():
            if text := (as_short_text if name in self._asked_for else as_brief_text)(comparison):
                console.note(f"\n{text}")
        if (previous := made.get("previous")) and previous.gate and previous.gate.status == "regression":
            console.note(f"If that is intended, `accept {result}` makes it the yardstick.")
        if made and console.as_json:
            console.documents[-1]["comparison"] = {name: as_json(comparison) for name, comparison in made.items()}
        if not made and stored_gate(result).fail_above is not None:
            console.note(
                f"\nGate failed. There is nothing to compare: no result before {result} has `ok` runs.\n"
                "The next `run` is compared with this one. In CI, keep the results folder, or set `compare.baseline`."
            )
            return 1
        return max((comparison.exit_status for comparison in made.values()), default=0)

    def print_comment(self) -> None:
        """The comparison as Markdown, and what is wrong with the runs."""
        parts = [next(map(as_markdown, reversed(self._made.values())), "There is nothing to compare these runs with.")]
        parts += (indent(paragraph, "    ") for paragraph in terminal.troubles(self._summary, lambda run: ""))
        print(printable("\n\n".join(parts), keep="\n\t"), flush=True)
