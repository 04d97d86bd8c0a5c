"""The experiments that a fault may strike, each with its right answer."""

import json
import shutil
from contextlib import suppress

import psutil

from tests.engine.faults.ground import SETTING
from tests.support.needs import need
from tests.support.repository import commit


class Scenario:
    """Each run notes its start, and then prints what it finds in the file `version`."""

    arguments = ("run",)
    series = "trial"
    jobs = (2,)
    """How many runs each job measures, if nothing goes wrong."""
    results = 1
    programs = ()

    def __init__(self, ground):
        self.ground, self.site = ground, ground.node

    def prepare(self, lab):
        for name in self.programs:
            shutil.copy(self.ground.program(name), lab.folder)
        lab.write("version", "old\n")
        lab.write("../started", "")
        self.write(lab)

    def work(self, lab, lines):
        """The text of the program. It takes a moment to start, as real ones do, and an edit may come in between."""
        note = f"[ ${{PMI_RANK:-0}} != 0 ] || echo \"$PERFPLAN_MARKS\" >>'{lab.root}/started'"
        return f"#!/bin/sh\n{note}\nsleep 0.02\nread -r version <version && echo version $version || exit\n{lines}\n"

    def experiment(self, lab, lines, **keys):
        lab.write("work", self.work(lab, lines), 0o777)
        lab.experiment(**{"command": "./work", "control_run": False, **keys})

    def kill_job(self, lab):
        with suppress(ValueError, OSError, psutil.Error):
            # The id of a job that has ended may be another's by now.
            if (job := lab.job()) in lab.processes(lab.scratch):
                job.kill()

    def is_finished(self, result, status):
        """Whether the same command would start anew. `status` is the last command's."""
        return bool(result) and json.loads((result / "record.json").read_text())["finished"]


def names(profile):
    """Which function leads is left open: on a loaded machine, that may be the time that no sample saw."""
    return {function["name"] for function in profile["functions"]}


class Matrix(Scenario):
    """Files, a build and a kernel setting. The first run's recording needs a repair."""

    programs = "app", "noise"

    def write(self, lab):
        self.experiment(
            lab,
            "seq $1 20000 && ./built 0.04 && { [ $1 != 0 ] || exec ./noise 0.03; }",
            profiler="perf",
            files=["app", "noise", "work", "version"],
            build="cp app built",
            command="./work ${{ n }}",
            matrix={"n": [0, 1]},
            **({} if "machine" in lab.place.settings else {"setup": {"sysctl": {SETTING: 77}}}),
        )

    def check(self, runs, answer):
        for number, run in enumerate(runs):
            assert "leaf" in names(run)
            assert run["stdout"].split()[2:] == list(map(str, range(number, 20001)))


class Revisions(Scenario):
    """A commit and the working tree, each built in its copy."""

    jobs = (4,)

    def write(self, lab):
        self.commit = commit(lab.folder, {"source": self.work(lab, "echo cost 100")})
        lab.write("source", self.work(lab, "echo cost 140"), 0o777)
        keys = {"revision": "${{ rev }}", "matrix": {"rev": ["HEAD", "working-tree"]}, "repeat": 2, "keep": "version"}
        lab.experiment(build="cp source app", command="./app", metrics={"cost": r"cost (\d+)"}, workdir=None, **keys)

    def check(self, runs, answer):
        found = [(run["revision"], run["metrics"]["cost"]) for run in runs]
        assert found == [(self.commit, 100)] * 2 + [("working-tree", 140)] * 2


class Bisect(Scenario):
    """The last of three commits is slower."""

    arguments = "bisect", "--good", "HEAD~2", "--bad", "HEAD"
    series = "trial/bisect/trial"
    jobs = 4, 6, 4, 10
    results = 4

    def write(self, lab):
        for cost in 100, 100, 140:
            self.culprit = commit(lab.folder, {"source": self.work(lab, f"echo cost {cost}")})
        keys = {"metrics": {"cost": r"cost (\d+)"}, "compare": {"metric": "cost"}, "repeat": {"min": 2, "max": 2}}
        lab.experiment(build="cp source app", command="./app", keep="version", workdir=None, **keys)

    def is_finished(self, result, status):
        return status == 0

    def check(self, runs, answer):
        assert (answer["candidates"], answer["skipped"]) == ([self.culprit], {})


class RepeatAuto(Scenario):
    """Three runs leave the mean in doubt, and five don't."""

    jobs = 3, 2

    def write(self, lab):
        lines = "case $PERFPLAN_MARKS in */runs/001-[24]/*) echo cost 1020 ;; *) echo cost 1000 ;; esac"
        keys = {"metrics": {"cost": r"cost (\d+)"}, "compare": {"metric": "cost"}}
        self.experiment(lab, lines, repeat={"min": 3, "max": 8}, **keys)

    def check(self, runs, answer):
        assert [run["metrics"]["cost"] for run in runs] == [1000, 1020, 1000, 1020, 1000]


class Load(Scenario):
    programs = ("served",)

    def write(self, lab):
        load = {"ready": "./served ping", "command": "./served ask && echo served"}
        self.experiment(lab, "exec ./served", profiler="perf", load=load, repeat=2)

    def check(self, runs, answer):
        for run in runs:
            assert (names(run) & {"warm_up", "serve"}, run["stdout"].split()[2:]) == ({"serve"}, ["served"])


class Region(Scenario):
    programs = "prelude", "app"

    def write(self, lab):
        lines = './prelude 0.01; echo begin solve >"$PERFPLAN_MARKS"; ./app 0.05; echo end solve >"$PERFPLAN_MARKS"'
        self.experiment(lab, lines, profiler="perf", region="solve", repeat=2)

    def check(self, runs, answer):
        for run in runs:
            assert names(run) & {"prepare", "leaf"} == {"leaf"}
            assert [(region["name"], region["count"]) for region in run["regions"]] == [("solve", 1)]


class Mpi(Scenario):
    """Each rank has a function of its own."""

    programs = "prelude", "app"

    def write(self, lab):
        lines = "if [ $PMI_RANK = 0 ]; then exec ./app 0.03; else exec ./prelude 0.03; fi"
        self.experiment(lab, lines, profiler="perf", mpi={"ranks": 2, "launcher": need("mpirun.mpich")}, repeat=2)

    def check(self, runs, answer):
        for run in runs:
            assert [names(rank) & {"leaf", "prepare"} for rank in run["ranks"]] == [{"leaf"}, {"prepare"}]


class Slurm(Scenario):
    def __init__(self, ground):
        self.ground, self.site = ground, ground.login_node

    def write(self, lab):
        self.experiment(lab, "echo task $SLURM_ARRAY_TASK_ID", slurm={}, repeat=2)

    def kill_job(self, lab):
        if jobs := self.ground.cluster.jobs():
            self.ground.cluster.run("scancel", *jobs)

    def check(self, runs, answer):
        assert all(run["stdout"].split()[3].isdigit() for run in runs)
        assert self.ground.cluster.jobs() == []


SCENARIOS = Matrix, Revisions, Bisect, RepeatAuto, Load, Region, Mpi, Slurm
