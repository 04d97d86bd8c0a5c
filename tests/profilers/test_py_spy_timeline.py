"""How py-spy's samples get their times, from data. The program ran from 1000 to 1004."""

import json

import pytest

from pipeline.experiment.case import Settings
from pipeline.profile.model import Profile
from pipeline.profilers.py_spy.profiler import PySpy
from pipeline.store.facts import read_facts


def trace(*changes):
    """Each change is a time, a process and a stack. As after a fork, all threads have one key."""
    events, before = [], []
    for time, process, stack in changes:
        frames = [(f'process {process}:"python"', ""), (f"thread ({process}): T", "")]
        frames += [(name, "/p/m.py") for name in stack.split(";")]
        shared = 0
        while before[shared : shared + 1] == frames[shared : shared + 1] != []:
            shared += 1
        for phase, (name, file) in [*(("E", one) for one in before[shared:]), *(("B", one) for one in frames[shared:])]:
            place = {"filename": file, "line": 1 if file else 0}
            events.append({"args": place, "name": name, "ph": phase, "pid": process, "tid": 99, "ts": time * 1e6})
        before = frames
    return json.dumps(events, separators=(",", ":")) + "\n"


def read(folder, samples, timeline, **files):
    """A sample stands for 10 ms."""
    rows = (
        f'process {process}:"python";thread ({process}): T;{stack.replace(";", " (/p/m.py:1);")} (/p/m.py:1) {count}\n'
        for process, stack, count in samples
    )
    files |= {
        "raw/py-spy.txt": "".join(rows),
        "raw/timeline.json": timeline,
        "raw/timeline.log": "[1970-01-01T00:16:40.000000000Z DEBUG py_spy::config] ...",
        "facts": "start 1000.0 10.0\nend 1004.0 14.0\nexit 0\nproject /p\n",
        "times": "0m0s 0m0s\n0m99s 0m0s\n",
    }
    (folder / "raw").mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    return PySpy().read(folder, Settings.model_construct(knobs={"sampling-interval": "10"}))


def when(profile):
    """By process and function: the seconds in which it ran, and its weight."""
    found = {}
    for (process, slot), stacks in profile.stacks_by(lambda sample: (sample.labels.process, sample.slot)).items():
        for stack, weight in stacks.items():
            seconds, total = found.get((process, stack[-1].name), (set(), 0))
            found[process, stack[-1].name] = seconds | {int(slot * profile.slot_seconds)}, round(total + weight, 6)
    return found


def test_samples_keep_their_weight_and_get_the_times_of_their_stack(tmp_path):
    timeline = trace((0, 1, "main;load"), (0.5, 2, "work"), (1, 1, "main;sleep"), (3, 1, "main;solve"), (4, 1, "exit"))
    samples = [
        (1, "main;load", 100),
        (1, "main;solve", 80),
        (1, "main;solve;rare", 1),
        (2, "work", 120),
        (3, "work", 1),
    ]
    found = when(read(tmp_path, samples, timeline).profile)
    assert found.pop((3, "work"))[0] <= {0, 1}
    assert found == {
        (1, "load"): ({0}, 1),
        (1, "solve"): ({3}, 0.8),
        (1, "rare"): ({3}, 0.01),
        (2, "work"): ({0, 1}, 1.2),
    }


WINDOW = {"regions": "span 1001 1003\nwindow 2 1\nregion 1 2 0 0 solve\n", "raw/changes": "1000 -\n1001 ,1,\n1003 -\n"}


def test_only_the_window_is_kept_though_the_trace_lags(tmp_path):
    timeline = trace((0, 1, "load"), (1.2, 1, "solve"), (3, 1, "save"), (4, 1, "exit"))
    samples = [(1, "early", 5), (1, "load", 100), (1, "solve", 200), (1, "save", 100)]
    profile = read(tmp_path, samples, timeline, **WINDOW).profile
    assert (when(profile), profile.samples, profile.started) == ({(1, "solve"): ({0, 1}, 2)}, 200, 1001)
    assert profile.within("solve").total == pytest.approx(2)


def test_stretches_that_are_too_short_to_place_samples_in_are_told():
    facts = read_facts(lambda name: "window 1 1000" * (name == "regions"))
    assert [finding.code for finding in PySpy().findings(Settings(), facts, Profile())] == ["short-region"]


@pytest.mark.parametrize("timeline", ["[{", trace((0, 1, "load"), (1.2, 1, "solve"))], ids=["cut", "stopped early"])
def test_a_window_without_a_whole_trace_gives_no_profile(tmp_path, timeline):
    reading = read(tmp_path, [(1, "load", 100)], timeline, **WINDOW)
    assert (reading.profile, [finding.code for finding in reading.findings]) == (None, ["unreadable"])


def test_a_busy_thread_has_no_gaps_and_a_sleep_stays_one(tmp_path):
    # The trace happened to see `rare` for long, and `common` hardly at all.
    changes = [(0, "solve;other"), (1, "solve;rare"), (1.3, "solve;common"), (1.31, "solve;other"), (2, "sleep")]
    timeline = trace(*((time, 1, stack) for time, stack in [*changes, (3, "save"), (4, "exit")]))
    samples = [(1, "solve;other", 169), (1, "solve;rare", 1), (1, "solve;common", 30), (1, "save", 100)]
    profile = read(tmp_path, samples, timeline).profile
    slots = profile.stacks_by(lambda sample: sample.slot)
    busy = [sum(slots.get(slot, {}).values()) / profile.slot_seconds for slot in range(64)]
    assert all(0.6 < share < 1.4 for share in busy[:32] + busy[48:])
    assert not any(busy[32:48])
    assert when(profile)[1, "common"][0] <= {0, 1}


def test_a_thread_that_gets_its_name_late_is_one_thread(tmp_path):
    nameless = 'process 1:"python";thread (1);early (/p/m.py:1) 5\n'
    read(tmp_path, [(1, "late", 10)], "")
    with (tmp_path / "raw/py-spy.txt").open("a") as file:
        file.write(nameless)
    assert list(PySpy().read(tmp_path, Settings()).profile.threads) == ["T (1)"]
