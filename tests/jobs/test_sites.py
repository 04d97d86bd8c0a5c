"""What clusters differ in, from data. No Slurm runs here."""

import errno
import fcntl
import os
import subprocess
from types import SimpleNamespace

import pytest

from pipeline.analysis.comparison.differences import differences
from pipeline.analysis.nodes import bindings_of, facts_of_runs, other_processors
from pipeline.errors import PerfplanError
from pipeline.experiment.case import Settings
from pipeline.jobs.calls import library
from pipeline.jobs.job import JobState
from pipeline.jobs.slurm import Slurm
from pipeline.profilers.registry import PROFILERS
from pipeline.protocol import Answer
from pipeline.store.record import Attempt, AttemptRecord, PlannedCase
from pipeline.store.result import locked
from pipeline.store.summary import MachineFacts, Placement, RunSummary


def shell(script, **environment):
    return subprocess.run(["sh", "-c", script], env=os.environ | environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("reason", "is_cancelled"),
    [
        *((f"{reason}|short", False) for reason in ("InvalidAccount", "PartitionNodeLimit", "BadConstraints")),
        *((f"{reason}|short", False) for reason in ("QOSMaxJobsPerUserLimit", "ReqNodeNotAvail, UnavailableNodes:n1")),
        ("PartitionTimeLimit|short,long", False),
        ("PartitionTimeLimit|short", True),
        ("QOSMaxWallDurationPerJobLimit|short", True),
    ],
)
def test_a_job_is_cancelled_only_for_a_reason_that_cannot_pass(monkeypatch, reason, is_cancelled):
    monkeypatch.setattr("time.sleep", lambda _: None)
    states = (JobState.read(Answer.parse(text)) for text in (f"job alive\nslurm 7 PENDING {reason}", "job idle"))
    stops, events = [], []
    job = SimpleNamespace(state=states.__next__, stop=lambda: stops.append(1), machine=SimpleNamespace(name="login"))
    try:
        Slurm(job).follow(lambda _, event: events.append(" ".join(event)))
    except PerfplanError as error:
        assert "can never start" in str(error)
    assert bool(stops) == is_cancelled
    assert f"note pending in Slurm: {reason.partition('|')[0]} (1)" in events


@pytest.mark.parametrize(
    ("ranks", "cores", "limit", "page", "buffer"),
    [
        (1, 2, 0, 4, 512),
        (2, 2, 512, 4, 128),
        (16, 16, 8192, 4, 256),
        (128, 128, 8192, 4, 32),
        (128, 128, 1 << 30, 4, 512),
        (8, 64, 64, 4, 32),
        (48, 48, 8192, 64, 64),
        (128, 128, 64, 4, 0),
    ],
)
def test_perfs_buffers_fit_the_locked_memory(ranks, cores, limit, page, buffer):
    """In kilobytes, beside the kernel's usual allowance of 516 for each core."""
    script = f"{PROFILERS['perf'].script()}\nfit_buffer {ranks} {cores} 516 {limit} {page}; echo $pp_buffer"
    assert int(shell(script).stdout) == buffer


@pytest.mark.parametrize(
    ("allocation", "program", "listing", "has_ended"),
    [
        ("Slurm 41", "squeue", "echo '410 '", True),
        ("Slurm 41", "squeue", "echo '41 '", False),
        ("Slurm 41", "squeue", "exit 1", False),
        ("PBS 41.head.example", "qstat", "echo '41.head  job  me  00:01 R workq'", False),
        ("PBS 41.head.example", "qstat", "echo '41.head  job  me  00:01 C workq'", True),
        ("LSF 41", "bjobs", "echo '41  me  RUN  normal'", False),
        ("LSF 41", "bjobs", "echo '42  me  RUN  normal'", True),
    ],
)
def test_a_job_on_another_node_is_over_when_its_allocation_is(tmp_path, allocation, program, listing, has_ended):
    (tmp_path / "runner").write_text(f"1:2:boot another-node {allocation}\n")
    (tmp_path / program).write_text(f"#!/bin/sh\n{listing}\n")
    (tmp_path / program).chmod(0o755)
    script = library({"job": str(tmp_path)}) + "job_is_alive || echo over"
    said = shell(script, PATH=f"{tmp_path}:{os.environ['PATH']}")
    assert (said.stdout == "over\n", f"in the allocation {allocation}" in said.stderr) == (has_ended, not has_ended)


@pytest.mark.parametrize(
    ("variable", "job", "size"), [("PBS_JOBID", "41.head", "2 3"), ("LSB_JOBID", "41", "2 1")], ids=["PBS", "LSF"]
)
def test_other_schedulers_allocations_are_used_too(lab, variable, job, size):
    nodes = lab.write("../nodes", "a\na\nb\n")
    lab.environment |= {variable: job, "PBS_NODEFILE": str(nodes), "LSB_MCPU_HOSTS": "a 2 b 1"}
    lab.experiment(command="true", slurm={})
    [run] = lab.do().runs
    assert (run["job"], run["placement"][0]["host"]) == (job, os.uname().nodename)
    assert f'"{size}' in (lab.result() / "record.json").read_text()


def test_a_result_is_locked_on_a_lustre_without_flock(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    with monkeypatch.context() as patch, pytest.warns(UserWarning):
        patch.setattr(fcntl, "flock", refuse)
        with locked(tmp_path / "lock", "it"), pytest.raises(PerfplanError), locked(tmp_path / "lock", "it"):
            pass


NODES = {name: {"hostname": name, "cpu": cpu, "cores": "8"} for name, cpu in (("a", "New"), ("b", "New"), ("c", "Old"))}


def run_on(*hosts):
    placement = [Placement(host=host, cpus=str(rank), threads=["0", "1"]) for rank, host in enumerate(hosts)]
    return RunSummary(name="001-1", params={}, repetition=1, machine="login", status="ok", placement=placement)


def test_the_facts_are_those_of_the_nodes_that_ran():
    login = {"hostname": "login", "cpu": "Small", "cores": "2", "governor": "powersave", "perf": "6.1"}
    facts = facts_of_runs(login, NODES, [run_on("a"), run_on("c")])
    assert facts == {"hostname": "a, c", "cpu": "New, Old", "cores": "8", "perf": "6.1"}
    assert bindings_of(run_on("a", "b")) == {"binding": "0 | 1", "binding of threads": "0 1"}


def test_a_comparison_names_what_differed_between_the_nodes():
    provenance = SimpleNamespace(files={}, nodes=NODES, machines={"login": MachineFacts(facts={"hostname": "login"})})
    view = SimpleNamespace(settings={}, summary=SimpleNamespace(provenance=provenance))
    short = run_on("c")
    short.placement[0].cpus, short.placement[0].threads = "0-7", []
    found = [(one.name, one.old, one.new) for one in differences(view, [run_on("a")], view, [short])]
    assert found == [("binding", "0", "0-7"), ("cpu", "New", "Old"), ("hostname", "a", "c")]


def test_a_run_on_another_processor_than_the_others_is_invalid():
    case = PlannedCase(number=1, params={}, settings=Settings(command=("a",), slurm={}), contents={}, work=None)
    attempts = {
        Attempt.named(f"001-{number}/1"): AttemptRecord(summary=run_on(host), nodes={host: NODES[host]})
        for number, host in enumerate("cab", 1)
    }
    [(attempt, finding)] = other_processors(attempts, lambda _: case)
    assert (attempt.name, finding.effect) == ("001-1/1", "invalid")
    assert finding.message == "This run had Old, 8 cores, and others had New, 8 cores."
