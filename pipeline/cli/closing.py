"""How `run`, `record`, `report` and `import` end: the answer, the comparisons and the gate."""

from dataclasses import asdict
from pathlib import Path
from textwrap import indent

from pipeline.cli.console import Console
from pipeline.cli.outcome import show_summary, tell_troubles
from pipeline.commands.comparing import against_baseline, against_previous, stored_gate
from pipeline.engine.active import ActiveResult
from pipeline.reports import terminal
from pipeline.reports.comparison import as_answer, as_brief_text, as_markdown, as_short_text
from pipeline.reports.text import printable
from pipeline.store.result import Result
from pipeline.store.summary import Summary


def show_result(
    active: ActiveResult, console: Console, *, is_recording: bool = False, with_comment: bool = False
) -> int:
    """The answer comes first. A recording has shown its output already, and the one before may be of other work."""
    console.end_progress()
    result, summary = active.result, show_summary(active, console)
    if active.under_way:
        console.note(f"The job of {result} goes on. Watch it with `status` or `logs --follow`; `run` attaches again.")
        return 0
    settings = {case.identity: case.settings for case in result.record.cases}
    compares = not is_recording or any("compare" in one.model_fields_set for one in settings.values())
    comparisons = _Comparisons(result, summary, console, active.repeated) if compares else None
    console.note(f"\n{terminal.closing_text(summary, settings, comparisons.verdict if comparisons else '')}")
    gate_status = comparisons.show() if comparisons else 0
    status = tell_troubles(active, console, summary, with_output=not is_recording)
    if is_recording:
        file = console.documents[-1]["experiment_file"] = str(Path(str(result), result.experiment_file.name))
        console.note(
            f"\nThe equal experiment is {file}\n`run` measures it again. To change it, copy it to this folder."
        )
    gate = ", but the gate failed" if gate_status and not status else ""
    console.note(f"\n{summary.status}{gate}: {Path(str(result), result.report_file.name)}")
    if comparisons and with_comment:
        comparisons.print_comment()
    return status or gate_status


class _Comparisons:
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
            console.documents[-1]["comparison"] = {name: asdict(comparison) for name, comparison in made.items()}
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
