"""Where a case's time went, in the sentences that the terminal and the page share."""

from collections.abc import Iterable, Iterator

from pipeline.analysis.weights import CPU_TIME
from pipeline.profile.model import NOT_SAMPLED, OFF_CPU, OTHERS, UNKNOWN, Function
from pipeline.profile.naming import display_names
from pipeline.profile.parallel import Limit
from pipeline.profile.ranks import Imbalance
from pipeline.reports.text import seconds, shorten
from pipeline.store.cases import typical
from pipeline.store.summary import RunSummary

_NOTABLE_IMBALANCE = 1.2
NOTABLY_UNSEEN = 0.1
LIMITS: dict[Limit, str] = {
    "serial": "the serial part",
    "rank-imbalance": "uneven work among the ranks",
    "thread-imbalance": "uneven work among the threads",
    "mpi": "the time in MPI",
    "spinning": "spinning in the OpenMP runtime, at barriers and locks",
    "waiting": "waiting, as for locks or for input and output",
    "cores": "a lack of free cores",
    "gil": "waiting for the GIL",
}


def names_of(functions: Iterable[Function]) -> dict[Function, str]:
    """Short names that tell the functions apart. One such as `<module>` says nothing without its module."""
    names = {}
    for function, name in display_names(functions).items():
        if function.name == UNKNOWN or function.name.startswith("<"):
            names[function] = f"{shorten(function.name)} in {function.module}"
        else:
            names[function] = shorten(function.name) + name.removeprefix(function.name)
    return names


def mostly_waits(runs: list[RunSummary]) -> bool:
    return 2 * sum(any(finding.code == "mostly-waiting" for finding in run.findings) for run in runs) >= len(runs) > 0


def hot_spot(runs: list[RunSummary], shares: dict[Function, float], total: float, weight: str) -> str:
    """It follows a phrase such as "In this profile,". `shares` are of `total`, by self weight."""
    run = typical(runs)
    seen = [function for function in shares if function not in (NOT_SAMPLED, OTHERS, *OFF_CPU)]
    hottest = max(seen, key=shares.__getitem__, default=None)
    if not hottest or not shares[hottest]:
        text = "no function was seen running."
    elif mostly_waits(runs) and run.elapsed:
        of_wall = shares[hottest] * total * len(runs) / sum(one.elapsed or 0 for one in runs)
        text = (
            f"{names_of(shares)[hottest]} accounts for {of_wall:.0%} of the wall time ({shares[hottest]:.0%} of the "
            f"{CPU_TIME}). The program mostly waits: `analysis: threading` shows where."
        )
    else:
        text = f"{names_of(shares)[hottest]} accounts for {shares[hottest]:.0%} of the {weight}."
    if (waiting := sum(shares.get(end, 0) for end in OFF_CPU)) >= 0.1:
        place = "".join(
            f", the longest in {shorten(wait.function)} ({seconds(wait.seconds)})" for wait in run.waits[:1]
        )
        text += f" Waits are {waiting:.0%}{place}."
    if (unseen := shares.get(NOT_SAMPLED, 0)) >= NOTABLY_UNSEEN:
        text += f" {unseen:.0%} is {NOT_SAMPLED.name}: CPU time that no sample saw, so its functions are unknown."
    return text


def parallel_time(run: RunSummary) -> Iterator[str]:
    if split := run.parallel:
        parts = {
            "useful work": split.work,
            "spinning in OpenMP": split.spinning,
            "MPI": split.mpi,
            "waiting": split.waiting,
            "not sampled": split.not_sampled,
        }
        shares = (f"{part / split.total:.0%} {name}" for name, part in parts.items() if part >= 0.005 * split.total)
        yield f"The wall time of its {run.workers} workers is {', '.join(shares)}."
        if split.serial_share is not None:
            yield f"{split.serial_share:.0%} of the work is serial."
        yield f"Scaling is limited by {LIMITS[split.limit]}." if split.limit else "Little of their time is lost."
    if run.imbalance and run.imbalance.ratio >= _NOTABLE_IMBALANCE:
        yield describe_imbalance(run.imbalance)


def describe_imbalance(imbalance: Imbalance) -> str:
    cause = "".join(f", most of the excess in {shorten(function.name)}" for function in imbalance.functions[:1])
    return f"Rank {imbalance.slowest_rank} has {imbalance.ratio:.2f} times the mean useful work{cause}."
