"""The program's own figures."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from pipeline.analysis.judging.search import last_match
from pipeline.experiment.sections import Metric
from pipeline.experiment.values import Invalid
from pipeline.profile.findings import Finding
from pipeline.store.facts import PROGRAM_LOGS
from pipeline.store.summary import RunSummary

_CODE = "missing-metric"

Reading = tuple[str, float | Invalid]
"""What follows the entry's name in that of a figure, and its value or why there is none."""


def reread_metrics(summary: RunSummary, folder: Path, metrics: Mapping[str, str | Metric]) -> None:
    """Replaces a judged run's metrics, and its findings about them, with what the files in its folder give."""
    if not summary.started:
        return
    summary.metrics, summary.metric_groups = {}, []
    summary.findings = [finding for finding in summary.findings if finding.code != _CODE]
    for name, metric in metrics.items():
        readings = dict(_read(folder, Metric(pattern=metric) if isinstance(metric, str) else metric))
        summary.metric_groups += [name] * any(readings)
        summary.metrics |= {name + end: value for end, value in readings.items() if isinstance(value, float)}
        gaps = [(name + end, why) for end, why in readings.items() if isinstance(why, Invalid)]
        # That a failed run has no figures follows from its failure.
        for figure, why in gaps[:3] if summary.status != "failed" else ():
            summary.findings.append(Finding(_CODE, f"The metric {figure} {why.message}.", why.fix))


def _read(folder: Path, metric: Metric) -> Iterator[Reading]:
    try:
        files, skip, source = _sources(folder, metric)
        if metric.pattern:
            yield "", _last_number(metric.pattern, files, skip, source)
        else:
            from pipeline.analysis.judging.figures import read_figures

            raw = folder / "raw"
            masked = [folder / file.relative_to(raw) if file.is_relative_to(raw) else file for file in files]
            yield from read_figures(files, masked * (masked != files), skip, metric.path, source)
    except Invalid as invalid:
        yield "", invalid


def _sources(folder: Path, metric: Metric) -> tuple[list[Path], int, str]:
    """The files to try in turn, how much of their start is an earlier run's, and what to call them."""
    if not metric.file:
        return program_logs(folder), 0, "the program's output"
    from pipeline.analysis.judging.outputs import Output

    output = Output(folder, metric.file)
    if not output.names and (trouble := output.trouble()):
        raise Invalid(f"has no value: {trouble[0]}", trouble[1])
    name, *others = output.names
    if others:
        raise Invalid(f"has more than one file, such as {name} and {others[0]}", "Give each an entry of its own.")
    file = _original(folder, f"outputs/{name}")
    skip = output.earlier_bytes(file)
    return [file], skip, f"what the run added to {name}" if skip else name


def _last_number(pattern: str, files: list[Path], skip: int, source: str) -> float:
    """The last match counts, since programs print their final figure last."""
    matches = (last_match(pattern, file, skip=skip) for file in files)
    try:
        text = next((text for text in matches if text is not None), "")
    except TimeoutError:
        fix = "Start it with plain text or ^, and put no repetition inside another. Or do without look-arounds."
        raise Invalid(f"has a pattern, '{pattern}', that takes too long on {source}", fix) from None
    with suppress(ValueError):
        if math.isfinite(value := float(text)):
            return value
    fix = "Its group must match one like 1200 or 1.2e3. See the output with `logs`, and files in the run's `outputs/`."
    raise Invalid(f"matches no plain number in {source}", fix)


def _original(folder: Path, name: str) -> Path:
    """A file in which a secret was masked has its original under `raw`."""
    return raw if (raw := folder / "raw" / name).exists() else folder / name


def program_logs(folder: Path) -> list[Path]:
    return [log for name in PROGRAM_LOGS if (log := _original(folder, name)).exists()]
