"""Where an attempt ran."""

from pathlib import Path

from pipeline.analysis.judging.evidence import Evidence
from pipeline.protocol import Answer
from pipeline.store.facts import read_log
from pipeline.store.summary import Placement, RunSummary


def summarize_placement(summary: RunSummary, run: Evidence) -> None:
    parts: list[tuple[int | None, Evidence]] = [*run.ranks.items()] or [(None, run)]
    for rank, noted in ((rank, part.facts.noted) for rank, part in parts):
        if host := "cpus" in noted and noted.get("host", noted.get("node")):
            threads = noted.get("thread-cpus", "").split()
            summary.placement.append(Placement(rank=rank, host=host, cpus=noted["cpus"], threads=threads))
    summary.host = summary.placement[0].host if summary.placement else run.facts.noted.get("node")
    summary.job = run.facts.noted.get("job")


def read_nodes(folder: Path) -> dict[str, dict[str, str]]:
    """The affinity is that of one rank, and no fact of its node."""
    described = (dict(Answer.parse(read_log(folder, file.name)).lines) for file in sorted(folder.glob("node.*")))
    return {
        facts["hostname"]: {name: value for name, value in facts.items() if name != "affinity"}
        for facts in described
        if "hostname" in facts
    }
