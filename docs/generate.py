"""Writes the files that are derived from the code. Run it as `python docs/generate.py`."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from pipeline.plan import schema
from pipeline.profile.findings import KINDS
from pipeline.profilers.vtune.catalogue import CATALOGUE, Analysis, Setting

ROOT = Path(__file__).resolve().parent.parent

VTUNE_INTRODUCTION = """\
# VTune's analyses and knobs

<!-- Written by docs/generate.py from pipeline/profilers/vtune/catalogue.py. -->

```yaml
profiler: vtune
analysis: hotspots
knobs: {sampling-mode: hw, sampling-interval: 0.5}
```

A knob that you leave out keeps VTune's own default. `runsa` and `runss` are VTune's custom collectors, which run
through `-collect-with`; `runsa` takes its events from the knob `event-config`.

The catalogue comes from Intel's manual and from users' published scripts and results. It has not been checked against
an installed VTune, and it is incomplete, so it refuses only what it is sure of:

| the file has | outcome |
|---|---|
| a wrong value, or a misspelt analysis | an error at its line |
| an analysis or a value that the target can't take | an error at its line |
| user-mode sampling with `attach: system` | an error at its line |
| a listed analysis or knob that the installed version lacks | an error once the version is known |
| an unlisted analysis or knob, or anything marked unconfirmed | a note, with a hint; the installed VTune decides |

## Analyses

The first and last version of an analysis are approximate. Near them, a mismatch is a note and not an error.
"""


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:], ""])


def analysis_row(name: str, analysis: Analysis) -> list[str]:
    sampling = analysis.collector + (", or hardware" if analysis.mode_knob else "")
    successor = analysis.successor and f"`{analysis.successor}`".replace(" with ", "` with `")
    return [f"`{name}`", analysis.meaning, sampling, str(analysis.years), analysis.card, successor]


def knob_row(setting: Setting) -> list[str]:
    knob = setting.knob
    values = ", ".join(knob.choices) or knob.expected("") or "text"
    limits = {
        f"Usually {', '.join(setting.usual)}.": setting.usual,
        f"On a card: {', '.join(setting.card_choices)}.": setting.card_choices,
        "Only on a card.": setting.card == "only",
        "Some versions hide it on a card.": setting.card == "hidden",
        "Only in hw mode.": setting.hardware_only,
        "Unconfirmed.": not setting.confirmed,
    }
    meaning = " ".join([knob.meaning, *(text for text, holds in limits.items() if holds)])
    return [f"`{setting.name}`", values, str(setting.years), meaning]


def vtune_analyses() -> str:
    header = ["analysis", "shows", "collector", "versions", "Xeon Phi card", "successor"]
    parts = [VTUNE_INTRODUCTION, table(header, (analysis_row(*item) for item in CATALOGUE.items())), "## Knobs\n"]
    for name, analysis in CATALOGUE.items():
        if analysis.settings:
            rows = map(knob_row, analysis.settings)
            parts += [f"### {name}\n", table(["knob", "values", "versions", "meaning"], rows)]
    return "\n".join(parts)


FINDINGS_INTRODUCTION = """\
# Findings

<!-- Written by docs/generate.py from pipeline/profile/findings.py. -->

Each run is judged by its data. A finding has a `code` that stays the same, a `message`, a `fix`, and an `effect` on
the run's status. A healthy run has none. After a failure only its first cause is told. A failed or invalid run makes
the exit status 1, and the next `run` tries it again.

Where the profiler may be the cause of a failure (it crashed or gave up, its data is unreadable, or a signal ended the
program), the program runs once more for that case without it, for twice as long as before plus 10 s at most. That
control run is no measurement. `control-run: false` turns it off, for programs with side effects.
"""


def findings() -> str:
    rows = ([f"`{code}`", kind.effect, kind.meaning] for code, kind in KINDS.items())
    return "\n".join([FINDINGS_INTRODUCTION, table(["code", "the run is", "meaning"], rows)])


GENERATED: dict[str, Callable[[], str]] = {
    "schemas/experiment.schema.json": lambda: schema.as_text(schema.experiment_schema()),
    "schemas/summary.schema.json": lambda: schema.as_text(schema.summary_schema()),
    "docs/reference/findings.md": findings,
    "docs/reference/vtune-analyses.md": vtune_analyses,
}
"""What writes each file, by its path in the checkout."""

if __name__ == "__main__":
    for path, content in GENERATED.items():
        (ROOT / path).parent.mkdir(exist_ok=True)
        (ROOT / path).write_text(content(), encoding="utf-8", newline="\n")
