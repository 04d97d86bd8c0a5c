"""The bar that accounts for all of a case's time, or for its memory."""

from pipeline.profile.model import NOT_SAMPLED
from pipeline.reports.html.shown import Shown
from pipeline.reports.html.stacks import short
from pipeline.reports.text import seconds, size
from pipeline.store.cases import CaseRuns


def ledger_data(case: CaseRuns, shown: Shown) -> dict[str, object] | None:
    if not shown.runs:
        return None
    is_memory = bool(shown.profile.memory_kinds)
    title, parts = _memory(case, shown) if is_memory else _time(case, shown)
    kept = {name: short(part) for name, part in parts.items() if part > 0}
    return {"title": title, "unit": "bytes" if is_memory else "seconds", "parts": kept} if kept else None


def _time(case: CaseRuns, shown: Shown) -> tuple[str, dict[str, float]]:
    run = shown.typical
    if (split := run.parallel) and run.elapsed:
        workers = round(split.total / run.elapsed)
        parts = {"work": split.work, "spinning": split.spinning, "mpi": split.mpi, "unseen": split.not_sampled}
        title = f"{workers} workers for {seconds(run.elapsed)}, in run {run.name}"
        return title, parts | {"waiting": split.waiting}
    if not case.elapsed or not case.cpu_time:
        return "", {}
    cpu_time, parts = case.cpu_time, {"cpu": case.cpu_time}
    if shown.functions and shown.profile.cpu_time:
        cpu_time = shown.profile.cpu_time
        unseen = sum(one.self for one in shown.functions if one.function == NOT_SAMPLED)
        parts = {"sampled": cpu_time - unseen, "unseen": unseen}
    title = f"Wall time {seconds(case.elapsed.mean)}, CPU time {seconds(cpu_time)}"
    return title, parts | {"waiting": case.elapsed.mean - cpu_time}


def _memory(case: CaseRuns, shown: Shown) -> tuple[str, dict[str, float]]:
    """Bytes that are never touched are not resident, so the stacks may hold more than the peak."""
    if not case.peak_memory or shown.profile.main_kind != "peak":
        return "", {}
    held = shown.profile.total
    return f"Peak memory {size(case.peak_memory)} resident", {"held": held, "resident": case.peak_memory - held}
