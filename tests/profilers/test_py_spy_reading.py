"""What py-spy's recordings mean, from data."""

import json
from functools import partial

import pytest

from pipeline.experiment.case import Settings
from pipeline.formats.readers.files import read_file
from pipeline.profile.details import thread_times
from pipeline.profile.ledger import close_ledger
from pipeline.profilers.py_spy import outline
from pipeline.profilers.py_spy.mode import options
from pipeline.profilers.py_spy.profiler import PySpy
from pipeline.store.facts import read_facts, read_log

LIBC = "(/usr/lib/libc.so.6)"


def row(stack, count, thread=1, process=1):
    return f'process 9:"sh -c a;b";process {process}:"python app.py";thread ({thread}): T;{stack} {count}\n'


def read(folder, rows, *, cpu=100, system=0, elapsed=1, facts="project /p", analysis="hotspots", **knobs):
    """A sample stands for 10 ms. Gives the profile, and the findings."""
    (folder / "raw").mkdir(exist_ok=True)
    (folder / "raw/py-spy.txt").write_text("".join(rows))
    (folder / "facts").write_text(f"start 10.0 10.0\nend {10.0 + elapsed} {10.0 + elapsed}\nexit 0\n{facts}\n")
    (folder / "times").write_text(f"0m0s 0m0s\n0m{cpu - system}s 0m{system}s\n")
    outline.main(str(folder / "raw/py-spy.txt"), str(folder / "raw/outline.json"))
    settings = Settings.model_construct(analysis=analysis, knobs={"sampling-interval": "10", **knobs})
    profile = PySpy().read(folder, settings).profile
    return profile, list(PySpy().findings(settings, read_facts(partial(read_log, folder)), profile))


def own(profile, key="name"):
    return {getattr(one, key): pytest.approx(one.self) for one in profile.functions() if one.self}


@pytest.mark.parametrize(
    ("rows", "cpu", "expected"),
    [
        ([row("a (/p/m.py:1)", 90)], 1, {"a": 0.9, "[not sampled]": 0.1}),
        ([row("a (/p/m.py:1)", 300), row("b (/p/m.py:5)", 100, 2)], 2, {"a": 1.5, "b": 0.5}),
        ([row("a (/p/m.py:1)", 100), row("b (/p/m.py:5)", 100, 2, 2)], 2, {"a": 1, "b": 1}),
        ([row("a (/p/m.py:1)", 100)], 4, {"a": 1, "[not sampled]": 3}),
    ],
    ids=["one thread", "threads that wait for a core", "processes", "native threads"],
)
def test_the_ledger_adds_up(tmp_path, rows, cpu, expected):
    profile, _ = read(tmp_path, rows, cpu=cpu)
    close_ledger(profile, 1, cpu)
    assert own(profile) == expected


WOKEN = [
    f"clock_nanosleep {LIBC}",
    f"PyThread_acquire_lock_timed (/usr/bin/python3.11);0x7f01 {LIBC};0x7f02 {LIBC}",
    f"0x7f01 {LIBC};0x7f02 {LIBC}",
    f"epoll_wait {LIBC}",
    f"recv {LIBC}",
    f"__read_chk {LIBC};read {LIBC}",
]


def test_sleepers_that_the_stops_wake_do_not_count(tmp_path):
    rows = [row(f"idle (/p/m.py:9);{tail}", 70, thread) for thread, tail in enumerate(WOKEN, 2)]
    rows += [row("work (/p/m.py:1)", 50), row(f"work (/p/m.py:1);0x7f03 {LIBC}", 20)]
    rows.append(row(f"work (/p/m.py:2);read {LIBC}", 90))
    profile, _ = read(tmp_path, rows, cpu=1, system=0.3, native="true")
    assert own(profile) == {"work": 0.5, "[unknown]": 0.2, "read": 0.3}


def test_threading_tells_running_waiting_and_the_gil_apart(tmp_path):
    rows = [row("work (/p/m.py:1)", 60), row(f"work (/p/m.py:1);pthread_cond_timedwait {LIBC};0x7f02 {LIBC}", 40)]
    rows += [row(f"idle (/p/m.py:9);{WOKEN[0]}", 100, 2), row(f"<module> (<string>:1);{WOKEN[0]}", 100, 3, 7)]
    profile, _ = read(tmp_path, rows, cpu=0.5, analysis="threading", facts="sleeper 7")
    assert own(profile) == {"work": 0.5, "[runnable]": 0.1, "[waiting for the GIL]": 0.4, "[waiting]": 1}
    assert [thread.name for thread in thread_times(profile)] == ["T (1)", "T (2)"]


SOURCE = """f = lambda: 1
g = lambda: 2
class A:
    def run(self): pass
class B:
    def run(self): pass
    @property
    def size(self): pass
    @size.setter
    def size(self, value): pass
def work():
    a = (x

         for x in "a")
    b = (x for x in "b")
"""


@pytest.mark.parametrize("shift", [0, 3])
def test_namesakes_are_rows_of_their_own_whatever_their_lines(tmp_path, shift):
    file = tmp_path / "shop/views.py"
    file.parent.mkdir()
    file.write_text("\n" * shift + SOURCE)
    file.with_name("__init__.py").touch()
    sampled = {"<lambda>": [1, 2], "run": [4, 6], "B.size": [8, 10], "<genexpr>": [12, 14, 15]}
    rows = [row(f"{name} ({file}:{line + shift})", 100) for name, lines in sampled.items() for line in lines]
    profile, _ = read(tmp_path, rows)
    ones = ["<lambda>#1", "<lambda>#2", "A.run", "B.run", "B.size#1", "B.size#2", "work.<locals>.<genexpr>#2"]
    assert own(profile) == dict.fromkeys(ones, 1) | {"work.<locals>.<genexpr>#1": 2}
    assert ({line.file for line in profile.lines}, len(profile.lines)) == ({"shop/views.py"}, 9)


def test_a_module_is_a_path_from_the_project_or_the_package_on(tmp_path):
    modules = {
        "/p/shop/views.py": "shop/views.py",
        "/p/.venv/lib/python3.12/site-packages/blog/views.py": "blog/views.py",
        "/usr/lib/python3.12/json/decoder.py": "json/decoder.py",
        "/elsewhere/a/tool.py": "a/tool.py",
        "/elsewhere/b (old)/tool.py": "b (old)/tool.py",
    }
    profile, _ = read(tmp_path, [row(f"f ({file}:1)", 100) for file in modules])
    assert own(profile, "module") == own(profile, "file") == dict.fromkeys(modules.values(), 1)


@pytest.mark.parametrize(
    ("facts", "advice"),
    [("", "`profiler: perf`"), ("fell-behind", "sampling-interval: 100"), ("old-python", "native: true")],
)
def test_unseen_time_names_its_cause(tmp_path, facts, advice):
    _, [finding] = read(tmp_path, [row("a (/p/m.py:1)", 100)], cpu=4, elapsed=4, facts=facts)
    assert (finding.code, advice in finding.fix) == ("unseen-time", True)


def speedscope(frames, samples, exporter="py-spy@0.4.1", unit="seconds"):
    thread = {"type": "sampled", "name": "t", "unit": unit, "samples": samples, "weights": [1] * len(samples)}
    shared = {"frames": [dict(zip(("name", "file", "line"), frame, strict=True)) for frame in frames]}
    return json.dumps({"exporter": exporter, "shared": shared, "profiles": [thread]})


def imported(text):
    return read_file(text.encode()).cases[0][1]


def test_raw_data_of_format_1_is_read(tmp_path):
    (tmp_path / "raw").mkdir()
    (tmp_path / "raw/py-spy.json").write_text(speedscope([("f", "/p/shop/m.py", 1)], [[0]] * 4))
    assert own(read(tmp_path, [], cpu=2)[0], "module") == {"shop/m.py": 2}


def test_an_import_keeps_files_of_one_base_name_and_lambdas_apart():
    frames = [("render", "/srv/shop/views.py", 2), ("render", "/srv/blog/views.py", 2)]
    frames += [(name, "/srv/main.py", line) for name in ("<lambda>", "<listcomp>") for line in (1, 2)]
    folded = "".join(f"{name} ({file}:{line}) 1\n" for name, file, line in frames)
    for text in speedscope(frames, [[index] for index in range(6)]), folded:
        assert {(one.name, one.module): one.self for one in imported(text).functions()} == {
            ("render", "shop/views.py"): 1,
            ("render", "blog/views.py"): 1,
            ("<lambda>:1", "main.py"): 1,
            ("<lambda>:2", "main.py"): 1,
            ("<listcomp>", "main.py"): 2,
        }


def test_pyinstruments_self_is_its_caller():
    frames = [("crunch", "m.py", 1), ("[self]", "m.py", 1), ("helper", "m.py", 9)]
    assert own(imported(speedscope(frames, [[0, 1], [0, 1], [0, 2]], "pyinstrument"))) == {"crunch": 2, "helper": 1}


def test_empty_stacks_count_and_samples_are_a_unit():
    profile = imported(speedscope([("f", "m.py", 1)], [[0], []], unit="samples"))
    assert (profile.unit, own(profile)) == ("samples", {"f": 1, "[no stack]": 1})


@pytest.mark.parametrize(("given", "stops"), [((), False), (("--nonblocking",), False), (("-n",), True)])
def test_the_program_is_stopped_only_for_c_frames_and_no_option_comes_twice(given, stops):
    words = options(Settings.model_construct(knobs={}, profiler_args=given))
    assert [word for word in words if word.startswith(("--n", "-n"))] == ["--native" if stops else "--nonblocking"]
