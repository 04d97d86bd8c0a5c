"""The program's own figures, from any output and with any pattern."""

import signal
from datetime import UTC, datetime

import pytest

from pipeline.analysis.judging import search
from pipeline.analysis.judging.metrics import reread_metrics
from pipeline.profile.findings import Finding
from pipeline.profilers.messages.diagnosis import diagnose
from pipeline.store.summary import RunSummary
from tests.support.lab import wait_until

PROSE = "the quick brown fox jumps over the lazy dog and keeps on running all day long!\n"
HOPELESS = r"(?:\w|\w\w|\s)+(?=:): (\d+)"


def blank(**fields):
    return RunSummary(name="001-1", params={}, repetition=1, machine="local", started=datetime.now(UTC), **fields)


def read(folder, pattern, output):
    (folder / "stdout").write_bytes(output.encode())
    reread_metrics(summary := blank(), folder, {"t": pattern})
    return summary


@pytest.mark.parametrize(
    ("pattern", "output"),
    [
        (r"(?:\w+\s?)+: (\d+)", f"{PROSE}time: 12\n{PROSE}"),
        (r"(?:\w|\w\w|\s){,99}: (\d+)\Z", f"{PROSE}time: 12"),
        (r"(?<=time=)(\d+)(?! ms)\b", "time=12 s\ntime=7 ms\n"),
        (r"(\d+)=\1", "12=12\n3=4\n"),
        (r"^\w+: (\d+)$", "größe: 12\r\n"),
        (r"^at (\d+)$", "at 1\rat 12\r"),
        (r"total\n(\d+)", "total\n12\n"),
        (r"t{e}=(\d+)", "t{e}=12 t=3\n"),
        (r"t{s=(\d{1,2})", "t{s=12}\n"),
    ],
)
def test_a_pattern_means_what_it_does_in_python(tmp_path, pattern, output):
    assert read(tmp_path, pattern, output).metrics == {"t": 12}


@pytest.mark.parametrize("length", [40_000, 40_000_000])
@pytest.mark.parametrize("sign", ["x", "é"])
def test_a_long_line_hides_no_figure(tmp_path, length, sign):
    assert read(tmp_path, r"(\S+) seconds", f"12 seconds {sign * length} end").metrics == {"t": 12}


@pytest.mark.parametrize("cut", [search._BLOCK, search._BLOCK + search._OVERLAP, search._BLOCK - search._OVERLAP])
@pytest.mark.parametrize("pattern", [r"(\d+) s", r"t=(\d+)"])
def test_a_number_is_never_cut(tmp_path, cut, pattern):
    output = "t=1 s".ljust(search._BLOCK) + "t=1234" + "56 s".ljust(cut)
    assert read(tmp_path, pattern, output).metrics == {"t": 123456}


def test_a_pattern_that_no_engine_can_finish_is_named(tmp_path):
    summary = read(tmp_path, HOPELESS, f"{PROSE}time: 12\n")
    [finding] = summary.findings
    assert (summary.metrics, finding.code, HOPELESS in finding.message) == ({}, "missing-metric", True)


def test_reading_again_replaces_only_what_is_about_metrics(tmp_path):
    noisy = Finding("noisy", "", "")
    summary = blank(metrics={"old": 1}, findings=[Finding("missing-metric", "t", ""), noisy])
    (tmp_path / "raw").mkdir()
    for name, text in {"stdout": "t=***", "raw/stdout": "t=12", "stderr": "t=1 u=2"}.items():
        (tmp_path / name).write_text(text)
    reread_metrics(summary, tmp_path, {"t": r"t=(\d+)", "u": r"u=(\d+)"})
    assert (summary.metrics, summary.findings) == ({"t": 12, "u": 2}, [noisy])
    reread_metrics(failed := blank(status="failed"), tmp_path, {"v": r"v=(\d+)"})
    assert failed.findings == []


@pytest.mark.variant
def test_a_slow_pattern_can_be_interrupted_and_its_run_is_fetched(lab):
    lab.experiment(command=["echo", f"{PROSE}time: 12"], metrics={f"t{number}": HOPELESS for number in range(100)})
    controller = lab.start()
    wait_until(lambda: list(lab.result().glob(".incoming/*/*/stdout")))
    controller.send_signal(signal.SIGINT)
    lab.finish(controller, 130)
    lab.experiment(command=["echo", f"{PROSE}time: 12"], metrics={"t": HOPELESS})
    outcome = lab.do("run", "--results", "others")
    assert (outcome.statuses, outcome.codes) == (["ok"], ["missing-metric"])


@pytest.mark.parametrize("words", ["Kernel address maps ", "Result path ", "vtune: Error: ", ": version `"])
def test_a_log_of_one_long_line_is_diagnosed(words):
    log = f"{words * 300_000}\napp: error while loading shared libraries: libx.so: gone"
    assert diagnose(log)[0].code == "missing-library"


def test_a_pattern_that_is_mended_after_ctrl_c_applies_to_the_run_that_is_done(lab):
    lab.script("app", f"echo ran >>log; echo '{PROSE}time: 12'")
    lab.experiment(command="./app", metrics={f"t{number}": HOPELESS for number in range(100)})
    controller = lab.start()
    wait_until(lambda: list(lab.result().glob(".incoming/*/*/stdout")))
    controller.send_signal(signal.SIGINT)
    lab.finish(controller, 130)
    lab.experiment(command="./app", metrics={"t": r"time: (\d+)"})
    outcome = lab.do()
    assert (outcome.result, outcome.runs[0]["metrics"], lab.lines("log")) == ("001", {"t": 12}, ["ran"])
