"""Exports keep time, threads, ranks and regions."""

import json
import subprocess

import pytest

from pipeline.formats.writers.formats import FORMATS
from pipeline.profile.model import Function, Interval, Labels, Profile
from pipeline.profile.overlay import overlay
from pipeline.profile.portable import pack, unpack
from pipeline.profile.ranks import merge
from pipeline.store.cases import CaseRuns
from pipeline.store.summary import RunSummary
from tests.support.needs import need

MAIN, READ, SOLVE = (Function(name, "app") for name in ("main", "read", "a_solver"))


def rank(started, thread):
    """It reads for half a second, sleeps for as long, and solves for a second."""
    profile = Profile(slot_seconds=0.5, started=started, intervals=[Interval("solve", 1, 2, 1)])
    profile.add([MAIN, READ], 0.5, Labels("app", thread))
    for slot in 2, 3:
        profile.add([MAIN, SOLVE], 0.5, Labels("app", thread, region=("solve",)), slot=slot)
    return profile


def run(thread=7):
    """Rank 1 starts a second later."""
    return unpack(pack(merge({0: rank(1000, thread), 1: rank(1001, thread + 1)})))


def export(name, profile):
    runs = [RunSummary(name="001-1", params={}, repetition=1, machine="local")]
    return FORMATS[name].write("title", [CaseRuns(runs, profile, 1)])


def test_a_trace_has_each_rank_on_one_axis():
    events = json.loads(export("trace", run()))["traceEvents"]
    ranks = {event["pid"]: event["args"]["name"] for event in events if event["name"] == "process_name"}
    slices = [event for event in events if event["ph"] == "X" and ranks[event["pid"]] == "title, rank 1"]
    assert [(one["name"], one["ts"] / 1e6, one["dur"] / 1e6) for one in slices] == [
        ("solve", 2, 1),
        ("main", 1, 0.5),
        ("read", 1, 0.5),
        ("main", 2, 1),
        ("a_solver", 2, 1),
    ]


def test_speedscope_has_the_mean_of_the_runs_in_the_order_of_time():
    document = json.loads(export("speedscope", overlay([run(), run(thread=50)])))
    [profile], frames = document["profiles"], document["shared"]["frames"]
    assert [frames[stack[-1]]["name"] for stack in profile["samples"]] == ["read", "a_solver", "a_solver"] * 2
    assert profile["weights"] == [0.5] * 6


@pytest.mark.parametrize(("focus", "seconds"), [("region=solve", 2), ("rank=^1$", 1.5), ("time=2s:3s", 1)])
def test_pprof_picks_by_region_rank_and_time(tmp_path, focus, seconds):
    (file := tmp_path / "out.pb.gz").write_bytes(export("pprof", run()))
    shown = subprocess.check_output(
        [need("go"), "tool", "pprof", "-top", "-unit=s", f"-tagfocus={focus}", file], text=True
    )
    assert f"accounting for {seconds:.2f}s".replace(".00", "") in shown
