"""The program's own figures."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from pipeline.profile.findings import Finding

_BLOCK = 1 << 22


def read_metrics(folder: Path, patterns: Mapping[str, str]) -> dict[str, float]:
    """The last match counts, since programs print their final figure last."""
    matches: dict[str, str] = {}
    for log in filter(Path.exists, [folder / "stderr", folder / "stdout"] if patterns else []):
        with log.open(encoding="utf-8", errors="replace") as output:
            while block := output.read(_BLOCK) + output.readline(_BLOCK):
                for name, pattern in patterns.items():
                    matches.update((name, text) for text in re.findall(pattern, block, re.MULTILINE)[-1:])
    metrics = {}
    for name, text in matches.items():
        with suppress(ValueError):
            metrics[name] = float(text)
    return {name: metrics[name] for name in patterns if math.isfinite(metrics.get(name, math.nan))}


def missing_metrics(patterns: Mapping[str, str], found: Mapping[str, float]) -> Iterator[Finding]:
    for name in patterns:
        if name not in found:
            fix = "Its group must match one like 1200 or 1.2e3. See the output with `logs`."
            yield Finding("missing-metric", f"The metric {name} matches no plain number in the program's output.", fix)
