"""The JSON of pytest-benchmark and of Google Benchmark, as one record for each benchmark, with times in seconds."""

from collections import Counter
from dataclasses import dataclass
from statistics import median
from typing import Any, NamedTuple

from pipeline.errors import MALFORMED
from pipeline.experiment.values import Invalid

Record = dict[str, Any]

_PER_SECOND = {"ns": 1e9, "us": 1e6, "ms": 1e3, "s": 1}


@dataclass(frozen=True)
class Failed:
    message: str


class Suite(NamedTuple):
    benchmarks: dict[str, Record | Failed]
    usual: str
    """The path of a record's time."""


def read_suite(document: Any) -> Suite | None:
    """None for other JSON."""
    if not isinstance(document, dict) or not isinstance(rows := document.get("benchmarks"), list):
        return None
    try:
        if "machine_info" in document:
            return Suite(_of_pytest(rows), "stats.median")
        return Suite(_of_google(rows), "real_time") if "context" in document else None
    except MALFORMED:
        raise Invalid("its benchmarks lack the usual fields", "Give a `path` such as benchmarks.0.time.") from None


def _of_pytest(rows: list[Record]) -> dict[str, Record | Failed]:
    """Tests of one name in several files or classes go by their full names."""
    uses = Counter(row["name"] for row in rows)
    return {str(row["name" if uses[row["name"]] == 1 else "fullname"]): row for row in rows}


def _of_google(rows: list[Record]) -> dict[str, Record | Failed]:
    families: dict[str, dict[object, list[Record]]] = {}
    for row in rows:
        if not row.get("skipped") and row.get("aggregate_name") in (None, "median"):
            instance = row.get("family_index"), row.get("per_family_instance_index")
            families.setdefault(str(row.get("run_name", row["name"])), {}).setdefault(instance, []).append(row)
    # One name may be registered several times.
    return {
        name + f"#{number}" * (number > 1): _merged(repetitions)
        for name, instances in families.items()
        for number, repetitions in enumerate(instances.values(), 1)
    }


def _merged(rows: list[Record]) -> Record | Failed:
    """The median of each figure. A file that was written with aggregates only has just that."""
    for row in (row for row in rows if row.get("error_occurred")):
        return Failed(str(row.get("error_message", "")).encode(errors="replace").decode())
    rows = [row for row in rows if "aggregate_name" not in row] or rows
    rows = [row | {key: row[key] / _PER_SECOND[row["time_unit"]] for key in ("real_time", "cpu_time")} for row in rows]
    keys = (key for key, value in rows[0].items() if isinstance(value, int | float))
    return {key: median(row[key] for row in rows if key in row) for key in keys}
