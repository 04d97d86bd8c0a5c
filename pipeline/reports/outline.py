"""A plan as terminal text."""

from collections.abc import Iterator
from typing import Any

from pipeline import shell
from pipeline.experiment.case import label_of
from pipeline.reports.text import name_some, printable, table

_MOST_COMMANDS = 12


def outline_text(outline: dict[str, Any]) -> str:
    rows = (
        [
            run["name"],
            label_of(run["params"]),
            run["machine"],
            " or ".join(run["profilers"]),
            shell.join(map(shell.unescape, run["command"])),
        ]
        for run in outline["runs"]
    )
    warmups = f", after {outline['warmups']} to warm up" if outline["warmups"] else ""
    return "\n".join(
        [
            table(["run", "case", "machine", "profiler", "command"], rows),
            "",
            f"{len(outline['runs'])} run(s) of {outline['cases']} case(s){warmups}.",
            f"Steps: {', '.join(outline['steps'])}.",
            *_command_lines(outline),
            printable(f"As root: {'; '.join(outline['root-actions']) or 'nothing'}."),
            *(f"    {printable(line)}" for line in outline["root-commands"]),
        ]
    )


def _command_lines(outline: dict[str, Any]) -> Iterator[str]:
    heading, commands = "", outline["profiler-commands"]
    for command in commands[:_MOST_COMMANDS]:
        cases = [f"{number:03}" for number in command["cases"]]
        which = "" if len(cases) == outline["cases"] else f" for case {name_some(cases, 4)}"
        if heading != (heading := f"Profiler's command line{which}:"):
            yield heading
        yield f"    {printable(command['line'])}"
    if untold := len(commands[_MOST_COMMANDS:]):
        yield f"    and {untold} more, which `--only` or `--json` shows"
