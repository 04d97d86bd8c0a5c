"""How long report.html takes to render and to become usable, and how large it is. Run: python benchmarks/reports.py"""

import random
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline.experiment.case import Compare, Settings
from pipeline.profile.details import thread_times
from pipeline.profile.model import Function, Labels, Line, Profile, Stack
from pipeline.store.summary import RunSummary, Summary
from pipeline.store.view import View

TRIES = 3
MOST_BYTES, MOST_SECONDS, MOST_SECONDS_FOR_SMALL = 15e6, 2, 0.1

# Ends once the flame graph has its labels and the frame after that is painted.
USABLE = """async () => {
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  do await painted(); while (!document.querySelector("#flame div")?.textContent);
  await painted();
  return performance.now() / 1000;
}"""


def random_stacks(count: int, functions: int, depth: int) -> list[Stack]:
    """Each branches off an earlier one near its root. They share far fewer callers than a real program's do."""
    chance = random.Random(0)
    frames = [Function(f"solver::detail::Kernel<double, {n}>::apply", f"lib{n % 7}.so") for n in range(functions)]
    stacks: list[Stack] = [(Function("main", "app"),)]
    while len(stacks) < count:
        callers = chance.choice(stacks)[: chance.randint(1, depth // 2)]
        stacks.append((*callers, *chance.choices(frames, k=depth - len(callers))))
    return stacks


def result(sizes: int, threads: int, repeat: int, stacks: list[Stack], baseline: bool = False) -> View:
    chance = random.Random(0)
    runs, profiles = [], {}
    for size in range(1, sizes + 1):
        for count in range(1, threads + 1):
            for repetition in range(1, repeat + 1):
                name = f"{size}.{count}-{repetition}"
                profile = profiles[name] = Profile()
                for rank, stack in enumerate(stacks):
                    weight = size / count / (rank + 10) * chance.gauss(1, 0.05)
                    profile.add(stack, weight, Labels(f"thread {rank % count}"), samples=1)
                    if rank < 50:
                        profile.loose_lines[Line(stack[-1], "solver.cpp", rank)] = weight
                params = {"size": str(size), "threads": str(count)}
                figures = {
                    "elapsed": profile.total,
                    "threads": thread_times(profile),
                    "metrics": {"rate": 1 / profile.total},
                }
                runs.append(
                    RunSummary(name=name, params=params, repetition=repetition, status="ok", machine="local", **figures)
                )
    settings = Settings(compare=Compare(baseline={"threads": "1"} if baseline else {}))
    summary = Summary(path="results/benchmark/001", status="ok", experiment="benchmark", runs=runs)
    return View(summary, lambda run: profiles[run.name], {frozenset(run.params.items()): settings for run in runs})


def many_ranks(ranks: int, stacks: list[Stack]) -> View:
    """Six stacks in each of 64 slots, which is about the most that a profile keeps of so many ranks."""
    chance, profile = random.Random(0), Profile(slot_seconds=1)
    wait = (Function("main", "app"), Function("PMPI_Allreduce", "libmpi.so.40"))
    for rank in range(ranks):
        for slot in range(64):
            busy = chance.randint(5, 10) + 9 * (rank % 50 == 7)
            profile.add(wait, 1 - busy / 20, Labels(rank=rank), slot=slot)
            for stack in chance.sample(stacks, 5):
                profile.add(stack, busy / 100, Labels(rank=rank), slot=slot)
    run = RunSummary(name="1", params={}, repetition=1, status="ok", machine="local", elapsed=64)
    return View(
        Summary(path="results/benchmark/001", status="ok", experiment="benchmark", runs=[run]), lambda _: profile
    )


def import_and_render_small() -> float:
    view = result(4, 2, 3, random_stacks(40, 60, 12), baseline=True)
    start = time.perf_counter()
    from pipeline.reports.html.page import render

    render(view)
    return time.perf_counter() - start


LARGE: dict[str, Callable[[], View]] = {
    "1,000 runs: 100 cases, with a baseline": lambda: result(25, 4, 10, random_stacks(200, 300, 20), baseline=True),
    "1,000 runs: 1,000 cases": lambda: result(125, 8, 1, random_stacks(200, 300, 20)),
    "100,000 stacks of 8 frames": lambda: result(1, 1, 1, random_stacks(100_000, 5000, 8)),
    "100,000 stacks of 40 frames": lambda: result(1, 1, 1, random_stacks(100_000, 20_000, 40)),
    "256 ranks on a timeline": lambda: many_ranks(256, random_stacks(2000, 1000, 20)),
}


def main() -> int:
    from playwright.sync_api import sync_playwright

    from pipeline.reports.html.page import render

    small = statistics.median(float(subprocess.check_output([sys.executable, __file__, "small"])) for _ in range(7))
    print(f"24 small profiles, with a baseline: import and render {small:.3f} s (median of 7 processes)")
    met = small < MOST_SECONDS_FOR_SMALL
    with sync_playwright() as playwright, TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        file = Path(folder, "report.html")
        for title, make in LARGE.items():
            view = make()
            start = time.perf_counter()
            html = render(view)
            rendering = time.perf_counter() - start
            size = file.write_bytes(html.encode())
            times = []
            for _ in range(TRIES):
                with browser.new_page(viewport={"width": 1366, "height": 768}) as page:
                    page.goto(file.as_uri())
                    times.append(page.evaluate(USABLE))
                    pruned = ", pruned" if page.inner_text("#limits") else ""
            usable = statistics.median(times)
            print(f"{title}: {size / 1e6:.1f} MB{pruned}, usable after {usable:.2f} s, rendered in {rendering:.1f} s")
            met &= size < MOST_BYTES and usable < MOST_SECONDS
    print("All targets are met." if met else "A target is missed.")
    return 0 if met else 1


if __name__ == "__main__":
    if sys.argv[1:] == ["small"]:
        print(import_and_render_small())
    else:
        sys.exit(main())
