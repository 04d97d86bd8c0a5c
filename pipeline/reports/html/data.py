"""The data that the page's script reads. Each frame is stored once, and named elsewhere by its index."""

from collections import defaultdict
from itertools import count

from pipeline.profile.model import Frame, Profile
from pipeline.reports.cases import CaseRuns

FrameIndex = defaultdict[Frame, int]


def page_data(cases: list[CaseRuns]) -> dict[str, object]:
    frames: FrameIndex = defaultdict(count().__next__)
    return {"cases": [case_data(case, frames) for case in cases], "frames": list(frames)}


def case_data(case: CaseRuns, frames: FrameIndex) -> dict[str, object]:
    return {
        "label": case.label,
        "unit": case.profile.unit,
        "samples": case.profile.samples,
        "ok": case.statuses["ok"],
        "profiled": case.profiled,
        "tree": tree(case.profile, frames),
        "functions": [
            (frames[Frame(function.name, function.module)], short(function.self), short(function.total))
            for function in case.functions
        ],
    }


def tree(profile: Profile, frames: FrameIndex) -> list[tuple[int, list[int], float]]:
    """Each stack as the count of callers that it shares with the one before, its further frames, and its weight."""
    stacks = sorted(([frames[frame] for frame in stack], weight) for stack, weight in profile.stacks().items())
    rows = []
    previous: list[int] = []
    for stack, weight in stacks:
        shared = next((depth for depth, frame in enumerate(previous) if frame != stack[depth]), len(previous))
        rows.append((shared, stack[shared:], short(weight)))
        previous = stack
    return rows


def short(weight: float) -> float:
    return float(f"{weight:.6g}")
