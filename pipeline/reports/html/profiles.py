"""One case's profile as the page's data, within its share of the page."""

from itertools import chain

from pipeline.profile.model import FunctionCost
from pipeline.profile.source import Code, hottest_lines
from pipeline.reports.html.shown import Shown
from pipeline.reports.html.source import clipped
from pipeline.reports.html.stacks import Frames, bytes_of, pack_stacks, short
from pipeline.reports.sentences import describe_imbalance, parallel_time


def profile_data(shown: Shown, code: Code, frames: Frames, room: int) -> dict[str, object]:
    """`room` is in bytes. The functions' figures are taken before any stack is shortened."""
    profile, run, total = shown.profile, shown.typical, shown.profile.total
    stacks = pack_stacks(profile, frames, room // 2)
    functions = _fitting(shown.functions, frames, room // 4)
    most_rows = max(4, room // 1500)
    limits = []
    if stacks.shortened:
        limits.append(
            f"To keep the page small, the lightest stacks ({stacks.shortened / total:.1%} of the profile) have "
            "[omitted] in place of some frames, in the flame graph, the search and the callers."
        )
    if unlisted := len(shown.functions) - len(functions):
        limits.append(f"The table leaves out the {unlisted:,} lightest functions.")
    if len(run.ranks) > most_rows:
        limits.append(f"Of {len(run.ranks):,} ranks, the {most_rows} with the most own work are listed.")
    ranks = sorted(sorted(run.ranks, key=lambda rank: -rank.own)[:most_rows], key=lambda rank: rank.rank)
    return {
        "status": run.status,
        "runs": len(shown.runs),
        "typical": run.name,
        "unit": profile.unit,
        "weight": shown.weight,
        "total": total,
        "limits": " ".join([*limits, "The function table's figures are exact."]) if limits else "",
        "stacks": stacks.rows,
        "functions": [(frames.use(one.function), short(one.self), short(one.total)) for one in functions],
        "unlisted": unlisted,
        "lines": [
            {"frame": frames.use(one.function), "file": one.file, "line": one.number, "self": one.self}
            | {"text": clipped(one.text and one.text.strip())}
            for one in hottest_lines(profile, code, min(50, most_rows))
        ],
        "threads": [vars(thread) for thread in run.threads[:most_rows]] if _threads_tell(shown) else [],
        "ranks": [
            rank.model_dump(include={"rank", "host", "own", "mpi", "spinning"})
            | {"frame": frames.use(rank.functions[0].function) if rank.functions else None}
            for rank in ranks
        ],
        "imbalance": describe_imbalance(run.imbalance) if run.imbalance else "",
        "parallel": " ".join(parallel_time(run)) if run.parallel else "",
        "functionMetrics": _function_metrics(shown, functions, frames, room // 8),
    }


def _fitting(functions: list[FunctionCost], frames: Frames, room: int) -> list[FunctionCost]:
    """The heaviest by self and by total in turn, in their given order."""
    kept: set[FunctionCost] = set()
    for function in chain(*zip(functions, sorted(functions, key=lambda one: -one.total), strict=True)):
        if function not in kept:
            kept.add(function)
            room -= 28 + (0 if frames.is_used(function.function) else bytes_of(function.function))
            if room < 0:
                break
    return [function for function in functions if function in kept]


def _threads_tell(shown: Shown) -> bool:
    """A lone thread that always runs says nothing that the total doesn't."""
    threads = shown.typical.threads
    return len(threads) > 1 or any(thread.waiting or thread.runnable for thread in threads)


def _function_metrics(shown: Shown, functions: list[FunctionCost], frames: Frames, room: int) -> dict[str, object]:
    metrics = shown.profile.function_metrics
    names = list(dict.fromkeys(name for of_function in metrics.values() for name in of_function))
    listed = [one.function for one in functions if metrics.get(one.function)][: room // (24 + 12 * len(names))]
    rows = [{"frame": frames.use(frame), "values": [metrics[frame].get(name) for name in names]} for frame in listed]
    return {"names": names if rows else [], "rows": rows}
