"""Where the time of threads and ranks goes, from profiles whose truth is known."""

import pytest

from pipeline.analysis.judging.coverage import unresolved_symbols
from pipeline.analysis.scaling import scaling_of
from pipeline.experiment.case import Settings
from pipeline.profile.activity import activity
from pipeline.profile.model import KERNEL, UNKNOWN, Function, Labels, Profile
from pipeline.profile.parallel import Parallel, split_time
from pipeline.profile.ranks import imbalance, merge, own_work
from pipeline.profile.threads import threads_seen
from pipeline.store.cases import CaseRuns
from tests.reports.results import run

MAIN, GOMP = Function("main", "app"), Function(UNKNOWN, "libgomp.so.1.0.0")
SERIAL, WORK, SPIN = (MAIN,), (GOMP, Function("solve", "app")), (GOMP, GOMP)
MPI = MAIN, Function("PMPI_Barrier", "libmpich.so.12")


def threads(*weights):
    made = Profile()
    for number, stacks in enumerate(weights):
        for stack, weight in stacks.items():
            made.add(stack, weight, Labels("app", number))
    return made


def over_time(*slots):
    """Each slot of a second names the threads that ran all through it."""
    made = Profile(slot_seconds=1)
    for slot, numbers in enumerate(slots):
        for number in numbers:
            made.add(SERIAL, 1, Labels("app", int(number)), slot=slot)
    return made


@pytest.mark.parametrize(
    ("stack", "kind"),
    [
        (SPIN, "spinning"),
        ((Function(UNKNOWN, "libgomp-a34b3233.so.1.0.0"), Function("futex_wait", KERNEL)), "spinning"),
        ((Function("__kmp_wait_4", "libiomp5.so"), Function("__sched_yield", "libc.so.6")), "spinning"),
        ((Function(UNKNOWN, "libomp.so.5"),), "spinning"),
        ((Function("gomp_barrier_wait_end", "app"), Function("do_spin", "app")), "spinning"),
        (WORK, "work"),
        ((*WORK, Function("clear_page", KERNEL)), "work"),
        ((GOMP, Function("__memset_avx2", "libc.so.6")), "work"),
        ((Function("compress", "libcomp.so.1"),), "work"),
        ((*WORK, *MPI), "mpi"),
    ],
)
def test_only_the_runtimes_own_code_spins(stack, kind):
    assert activity(stack) == kind


def test_spinning_is_no_work_and_needs_no_names():
    ranks = {0: threads({WORK: 1, MPI: 3}, {WORK: 1, SPIN: 3}), 1: threads({WORK: 4}, {WORK: 4})}
    assert imbalance({rank: own_work(profile) for rank, profile in ranks.items()}).ratio == 1.6
    assert split_time(merge(ranks), 4, 2) == Parallel(10, 3, 3, 0, 0, 0, "rank-imbalance")
    assert list(unresolved_symbols(ranks[0].running_stacks(), {})) == []


@pytest.mark.parametrize(
    ("profile", "elapsed", "expected"),
    [
        (threads({SERIAL: 2, WORK: 1}, {WORK: 1, SPIN: 2}), 3, Parallel(4, 2, 0, 0, 0, 0.5, "serial")),
        (threads({SERIAL: 2, WORK: 1}, {WORK: 1}), 3, Parallel(4, 0, 0, 2, 0, 0.5, "serial")),
        (threads({WORK: 1, SPIN: 3}, {WORK: 4}), 4, Parallel(5, 3, 0, 0, 0, 0, "thread-imbalance")),
        (threads({WORK: 1, SPIN: 1}, {WORK: 1, SPIN: 1}), 2, Parallel(2, 2, 0, 0, 0, 0, "spinning")),
        (threads({WORK: 1}, {WORK: 1}), 2, Parallel(2, 0, 0, 2, 0, 0, "waiting")),
        (threads({WORK: 2}, {WORK: 2}), 2, Parallel(4, 0, 0, 0, 0, 0, None)),
        (threads({SERIAL: 2}, {SERIAL: 2}), 2, Parallel(4, 0, 0, 0, 0, None, None)),
        (over_time("0", "0", "0", "0", "12", "12"), 6, Parallel(8, 0, 0, 4, 0, 0.5, "serial")),
    ],
)
def test_the_time_of_two_threads_is_split_and_its_limit_named(profile, elapsed, expected):
    assert threads_seen(profile, elapsed) == 2
    assert split_time(profile, elapsed, 2) == expected


def test_even_ranks_are_limited_by_mpi_and_crowded_threads_by_cores():
    ranks = merge({rank: threads({SERIAL: 1, MPI: 1}) for rank in range(4)})
    assert split_time(ranks, 2, 1).limit == "mpi"
    assert split_time(threads(*[{WORK: 1}] * 4), 2, 4, cores_were_full=True).limit == "cores"


@pytest.mark.parametrize(
    "profile", [over_time("0", "0", "1", "1"), threads({SERIAL: 2}, {SERIAL: 2}), threads({SERIAL: 3.9}, {SERIAL: 0.1})]
)
def test_threads_that_follow_one_another_or_only_help_are_one_worker(profile):
    assert threads_seen(profile, 4) == 1


def efficiencies(runs, settings=lambda params: {}):
    cases = [CaseRuns([summary], Profile(), 0) for summary, _ in runs]
    gains = scaling_of(cases, {case.identity: Settings.model_validate(settings(case.params)) for case in cases}).gains
    return [gains[case.identity].efficiency for case in cases if gains]


def hybrid(params):
    ranks, count = "x".join(params.values()).split("x")
    return {"mpi": {"ranks": int(ranks)}, "environment": {"OMP_NUM_THREADS": count}}


@pytest.mark.parametrize("axes", [["layout"], ["ranks", "threads"]])
def test_workers_are_ranks_times_threads(axes):
    layouts = [dict(zip(axes, one.split("x", len(axes) - 1), strict=True)) for one in ("1x4", "2x2", "4x1")]
    assert efficiencies([run(layout, elapsed=3) for layout in layouts], hybrid) == [1, 1, 1]


def test_the_threads_seen_count_and_the_name_of_an_axis_does_not():
    assert efficiencies([run({"threads": "1"}, elapsed=2), run({"threads": "2"}, elapsed=1)]) == []
    runs = [run({"j": j, "size": n}, elapsed=int(n) / int(j), workers=int(j)) for n in "48" for j in "12"]
    assert efficiencies(runs) == [1, 1, 1, 1]


@pytest.mark.parametrize(("scaling", "expected"), [("strong", [1, 0.2]), ("weak", [1, 0.8])])
def test_weak_scaling_expects_equal_times(scaling, expected):
    runs = [run({"n": "1"}, elapsed=2, workers=1), run({"n": "4"}, elapsed=2.5, workers=4)]
    assert efficiencies(runs, lambda params: {"scaling": scaling}) == expected
