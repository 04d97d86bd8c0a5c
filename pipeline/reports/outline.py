"""A plan as terminal text."""

from typing import Any

from pipeline import shell
from pipeline.experiment.case import label_of
from pipeline.reports.text import table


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
            f"As root: {'; '.join(outline['root-actions']) or 'nothing'}.",
        ]
    )
