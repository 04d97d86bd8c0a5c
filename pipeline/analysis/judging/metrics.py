"""The program's own figures."""

import math
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pipeline.analysis.judging.search import last_match
from pipeline.profile.findings import Finding
from pipeline.store.summary import RunSummary

_CODE = "missing-metric"


def reread_metrics(summary: RunSummary, folder: Path, patterns: Mapping[str, str]) -> None:
    """Replaces a judged run's metrics, and its findings about them, with what the output in its folder gives."""
    if not summary.started:
        return
    readings = {name: _read_metric(folder, name, pattern) for name, pattern in patterns.items()}
    summary.metrics = {name: value for name, value in readings.items() if isinstance(value, float)}
    summary.findings = [finding for finding in summary.findings if finding.code != _CODE]
    # That a failed run has no figures follows from its failure.
    if summary.status != "failed":
        summary.findings += [finding for finding in readings.values() if isinstance(finding, Finding)]


def _read_metric(folder: Path, name: str, pattern: str) -> float | Finding:
    """The last match counts, since programs print their final figure last."""
    matches = (last_match(pattern, log) for log in _logs(folder))
    try:
        text = next((text for text in matches if text is not None), "")
    except TimeoutError:
        fix = "Start it with plain text or ^, and put no repetition inside another. Or do without look-arounds."
        return Finding(_CODE, f"The pattern of the metric {name}, '{pattern}', takes too long on this output.", fix)
    with suppress(ValueError):
        if math.isfinite(value := float(text)):
            return value
    fix = "Its group must match one like 1200 or 1.2e3. See the output with `logs`."
    return Finding(_CODE, f"The metric {name} matches no plain number in the program's output.", fix)


def _logs(folder: Path) -> list[Path]:
    """Output in which a secret was masked has its original under `raw`."""
    logs = (raw if (raw := folder / "raw" / name).exists() else folder / name for name in ("stdout", "stderr"))
    return [log for log in logs if log.exists()]
