"""What an attempt left behind, and the verdict that it should get. No process runs here."""

from dataclasses import dataclass, field

import pytest

from pipeline.analysis.judging.assess import assess
from pipeline.analysis.judging.noise import scattered
from pipeline.experiment.case import Settings
from pipeline.profile.model import Function, Labels, Profile
from pipeline.profilers.profiler import Reading
from pipeline.profilers.registry import PROFILERS
from pipeline.store import record

BUSY = {"main@app;work@app": 2}
MISSING_LIBRARY = (
    "./app: error while loading shared libraries: libx.so: cannot open shared object file: No such file or directory"
)
HARMLESS = "vtune: Warning: Access to /proc/kallsyms file is limited.\n" * 50
NO_GPU = "vtune: Warning: Cannot collect GPU hardware metrics due to a lack of permissions."


def noted(*further, status=0, seconds=2, user=2, system=0, last_phase="done", folder=""):
    """The job's files about a program that has ended."""
    facts = ["phase program", "start 1000.0 10.0", f"end {1000 + seconds:f} {10 + seconds:f}", f"exit {status}"]
    return {
        f"{folder}facts": "\n".join([*facts, *further, f"phase {last_phase}"]),
        f"{folder}times": f"0m0.0s 0m0.0s\n0m{user:f}s 0m{system:f}s\n",
    }


def ticks(busy, idle):
    return "ticks-start 0 0 0 0 0 0 0 0", f"ticks-end {busy} 0 0 {idle} 0 0 0 0"


@dataclass
class Attempt:
    files: dict = field(default_factory=noted)
    stacks: dict | None = field(default_factory=BUSY.copy)
    """Seconds by stack of `name@module`. With None, the profiler's reader gets the files."""
    profiler: str = "perf"
    command: str = "./app"
    settings: dict = field(default_factory=dict)
    samples: int = 1000
    thread: str = "app"
    profilers_elapsed: float | None = None

    def reading(self):
        profile = Profile(samples=self.samples if self.stacks else 0)
        for stack, seconds in self.stacks.items():
            profile.add([Function(*frame.split("@")) for frame in stack.split(";")], seconds, Labels(self.thread, 7))
        return Reading(profile, elapsed=self.profilers_elapsed)


@pytest.fixture
def judge(tmp_path, monkeypatch):
    def judge(attempt):
        for name, text in ({"verdict": "ok"} | attempt.files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        if attempt.stacks is not None:
            monkeypatch.setattr(PROFILERS[attempt.profiler], "read", lambda *_: attempt.reading())
        settings = Settings(command=(attempt.command,), **attempt.settings)
        case = record.PlannedCase(number=1, params={}, settings=settings, contents={}, work=None)
        return assess(tmp_path, record.Attempt.named("001-1/1"), case, attempt.profiler)[0].summary

    return judge


def named(name):
    return Attempt(stacks={f"main@{name};work@{name}": 0.3}, command=f"./{name}", thread=name, files=noted(user=0.3))


def worlds(launcher, libraries, *of_each_rank, stacks=BUSY, stderr=""):
    files = noted(f"mpi-libraries {libraries}") | {"stderr": stderr}
    files |= noted(*of_each_rank, folder="ranks/0/") | noted(*of_each_rank, folder="ranks/1/")
    return Attempt(files, stacks, settings={"mpi": {"launcher": launcher}})


def two_ranks(second):
    return Attempt(noted() | noted(folder="ranks/0/") | second, settings={"mpi": {"ranks": "2"}})


CRASH = noted(status=139)
TIMEOUT = {"timeout": "2"}

# Each row has the attempt, the codes of its findings, and a part of the first one's message.
OK = {
    "a busy program": (Attempt(), "", ""),
    "times alone": (Attempt(stacks=None, profiler="none"), "", ""),
    "an accepted status": (Attempt(noted(status=3), settings={"exit-codes": ["0", "3"]}), "", ""),
    "an end by duration": (Attempt(noted("duration 1002.0 12.0", status=143), settings={"duration": "2"}), "", ""),
    "a name that begins like a launcher's": (named("hydraulics"), "", ""),
    "a launcher's name": (named("srun"), "", ""),
    "two whole ranks": (two_ranks(noted(folder="ranks/1/")), "", ""),
    "a machine that the program fills": (Attempt(noted(*ticks(200, 0))), "", ""),
    "other work, and cores to spare": (Attempt(noted(*ticks(800, 800))), "", ""),
    "a crowded machine": (Attempt(noted(*ticks(800, 0))), "noisy", "Other work took 75%"),
    "enough samples": (Attempt(samples=30), "", ""),
    "few samples": (Attempt(samples=29), "few-samples", "only 29 sample"),
    "harmless warnings": (Attempt(noted() | {"profiler.log": HARMLESS}, profiler="vtune"), "", ""),
    "a warning that matters": (
        Attempt(noted() | {"profiler.log": HARMLESS + NO_GPU}, profiler="vtune"),
        "profiler-warning",
        "GPU",
    ),
    "half of the time in a hidden kernel": (
        Attempt(noted("options --all-user", seconds=4, system=2)),
        "kernel-time-hidden",
        "50%",
    ),
    "a metric that is not printed": (Attempt(settings={"metrics": {"rate": r"r=(\d+)"}}), "missing-metric", "rate"),
}
INVALID = {
    "no samples": (Attempt(noted(seconds=0.001, user=0), {}), "no-samples", "took no sample"),
    "an end before the delay": (Attempt(stacks={}, settings={"delay": "5"}), "no-samples", "before `delay`"),
    "no data": (Attempt(stacks=None), "unreadable", "The data of perf"),
    "ssh": (Attempt(noted(user=0.1), {"main@ssh": 0.1}, command="ssh", thread="ssh"), "launcher-only", "shows ssh"),
    "VTune's login": (Attempt(stacks={"main@sshd": 2}, profiler="vtune", thread="all"), "launcher-only", "shows sshd"),
    "work in the background": (Attempt(noted("left-running solver")), "launcher-only", "solver"),
    "a rebuilt program": (Attempt(noted() | {"binary-changed": "/w/app"}), "binary-changed", "/w/app"),
    "a profiler that stopped early": (
        Attempt(noted("last-writes 2020-01-01 00:00:01,2020-01-01 00:00:02,")),
        "truncated",
        "1.0 s before",
    ),
    "two clocks": (Attempt(profiler="vtune", profilers_elapsed=60), "implausible-elapsed", "60.000 s"),
    "a rank that did not start": (two_ranks({}), "missing-rank", "Rank 1 did not start"),
    "nearly all time in a hidden kernel": (
        Attempt(noted("options --all-user", user=0.1, system=1.9), {"main@app": 0.1}),
        "kernel-time-hidden",
        "95%",
    ),
}
FAILED = {
    "a bad status": (Attempt(noted(status=3)), "program-failed", "status 3"),
    "a failure, whose flaws follow from it": (Attempt(noted(status=3), {}), "program-failed", "status 3"),
    "a crash": (Attempt(CRASH), "program-crashed", "SIGSEGV"),
    "a crash only under the profiler": (
        Attempt(CRASH | noted(folder="control/")),
        "program-crashed profiler-at-fault",
        "SIGSEGV",
    ),
    "a crash without it too": (
        Attempt(CRASH | noted(status=139, folder="control/")),
        "program-crashed program-at-fault",
        "SIGSEGV",
    ),
    "a rank's failure": (
        Attempt(
            noted(status=1) | noted(status=143, folder="ranks/0/") | noted(status=5, folder="ranks/1/"),
            settings={"mpi": {"ranks": "2"}},
        ),
        "program-failed",
        "Rank 1 exited with status 5",
    ),
    "a missing library": (Attempt(noted(status=127) | {"stderr": MISSING_LIBRARY}), "missing-library", "libx.so"),
    "a hung program": (Attempt(noted("timeout 1002.0 12.0", status=137), settings=TIMEOUT), "timeout", "The program"),
    "a hung hook": (Attempt({"facts": "phase before\ntimeout 1002.0 12.0"}, settings=TIMEOUT), "timeout", "`before`"),
    "a failing hook": (
        Attempt(noted(last_phase="after") | {"shell.log": "no licence"}),
        "script-failed",
        "`after` failed: no licence",
    ),
    "a profiler that did not start": (
        Attempt({"facts": "phase done", "profiler.log": "Error: no such option\nUsage: perf"}),
        "profiler-failed",
        "did not start: no such option",
    ),
    "a killed profiler": (Attempt(noted("profiler-crashed", "profiler-exit 137")), "profiler-failed", "SIGKILL"),
    "a hung profiler": (Attempt(noted("hung")), "profiler-hung", "did not stop"),
    "Slurm's time limit": (Attempt({"verdict": "", "slurm.log": "CANCELLED DUE TO TIME LIMIT"}), "time-limit", "Slurm"),
}
PENDING = {
    "a cancelled job": (Attempt({"verdict": "", "slurm.log": "JOB 7 CANCELLED"}), "cancelled", "cancelled"),
    "a lost node": (Attempt({"verdict": "", "slurm.log": "CANCELLED DUE TO NODE FAILURE"}), "node-failure", "node"),
}


@pytest.mark.parametrize(
    ("status", "attempt", "codes", "words"),
    [
        pytest.param(status, *row, id=name)
        for status, table in {"ok": OK, "invalid": INVALID, "failed": FAILED, "pending": PENDING}.items()
        for name, row in table.items()
    ],
)
def test_an_attempt_gets_its_verdict(judge, status, attempt, codes, words):
    summary = judge(attempt)
    assert (summary.status, [finding.code for finding in summary.findings]) == (status, codes.split())
    assert words in "".join(finding.message for finding in summary.findings[:1])


IN_MPICH = BUSY | {"main@app;MPI_Init@libmpich.so.12": 0.01}
SINGLETONS = "If srun is being used to launch application, 2 singletons will be started."


@pytest.mark.parametrize(
    ("attempt", "why"),
    [
        pytest.param(worlds("srun", "libmpi.so.12", "pmi socket", "pmi-unused"), "none of them", id="Intel MPI"),
        pytest.param(worlds("srun", "", "pmi socket", stderr=SINGLETONS), "2 singletons", id="Open MPI 5 under pmi2"),
        pytest.param(worlds("srun", "libmpi.so.40", "pmi "), "no way", id="Open MPI 5 under no plug-in"),
        pytest.param(worlds("mpirun", "", "pmi pmix open-mpi", stacks=IN_MPICH), "PMIx", id="MPICH behind a wrapper"),
        pytest.param(worlds("srun", "libmpich.so.12", "pmi socket"), "", id="MPICH under pmi2"),
        pytest.param(worlds("srun", "libmpi.so.12 libpmix.so.2", "pmi pmix"), "", id="MPICH with PMIx"),
        pytest.param(worlds("srun", "libmpi.so.12", "pmi socket other", "pmi-unused"), "", id="I_MPI_PMI_LIBRARY"),
        pytest.param(worlds("srun", "libmpi.so.12 libpmi.so.0", "pmi "), "", id="Slurm's own PMI"),
        pytest.param(worlds("mpirun", "", "pmi socket", "pmi-unused"), "", id="a program without MPI"),
    ],
)
def test_ranks_in_separate_worlds_make_a_run_invalid(judge, attempt, why):
    summary = judge(attempt)
    found = [finding.message for finding in summary.findings if finding.code == "separate-worlds"]
    assert (summary.status, [why in message for message in found]) == (("invalid", [True]) if why else ("ok", []))


def test_the_launcher_tells_which_rank_is_missing(judge):
    summary = judge(worlds("srun", "", "world 3"))
    assert (summary.status, summary.findings[0].message) == ("invalid", "Rank 2 did not start.")


def test_harmless_warnings_are_not_quoted_beside_one_that_matters(judge):
    assert "kallsyms" not in judge(OK["a warning that matters"][0]).model_dump_json()


@pytest.mark.parametrize(
    ("times", "is_noisy"),
    [([1, 0.01, 0.01], True), ([1, 1.1, 0.9], False), ([1, 2], False), ([0.001, 0.01, 0.001], False)],
)
def test_times_scatter_if_there_are_three_and_they_differ_by_much(times, is_noisy):
    assert bool(scattered(times)) == is_noisy
