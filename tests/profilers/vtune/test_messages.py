import re
import subprocess
from pathlib import Path

import pytest

from pipeline.profilers.messages.diagnosis import MESSAGES, diagnose
from pipeline.profilers.vtune.patterns import DRIVER_FAULT, FATAL

SAMPLES = Path(__file__).parents[3].parent / "shared/vtune/samples"
needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason="needs ../shared")

FAILED = "amplxe: Collection failed.\namplxe: Internal Error\n"
NO_RESULT = "vtune: Error: 0x4000002c (Invalid result directory)\n"
NO_KEY = "Permission denied (publickey,password).\r\n"
NO_LIBRARY = "./app: error while loading shared libraries: libiomp5.so: cannot open shared object file\n"


def grep(pattern, log):
    done = subprocess.run(["grep", "-Eq", pattern], input=log.encode(), capture_output=True)
    assert done.stderr == b""
    return done.returncode == 0


def alarms(log):
    return [one for one in diagnose(log) if one.severity != "harmless"]


@pytest.mark.parametrize(
    ("log", "code", "words", "driver"),
    [
        (
            NO_KEY + "amplxe: Error: Amplifier cannot detect Intel Xeon Phi coprocessor configuration.\n"
            "amplxe: Fatal error: Cannot create analysis type. Reinstall the product.\n",
            "profiler-failed",
            "Key login to the card",
            False,
        ),
        ("ssh: Could not resolve hostname 1(mic1): unknown\n" + FAILED, "profiler-failed", "mic-native:1", False),
        (NO_LIBRARY + "amplxe: Collection stopped.\n", "missing-library", "library libiomp5.so", False),
        (NO_LIBRARY * 4 + "vtune: Error: 0x40000024 (No data)\n", "missing-library", "LD_LIBRARY_PATH", False),
        ("./a: /lib/libc.so.6: version `GLIBC_2.34' not found (required by ./a)", "missing-library", "2.34", False),
        ("vtune: Error: Error 0x40000024 (No data) -- none\n", "no-samples", "no sample", False),
        ("bash: /opt/mpi/bin/pmi_proxy: No such file or directory\n", "profiler-failed", "MPI runtime", False),
        ("vtune: Error: Injector: caught unexpected signal 11\n" + NO_RESULT, "profiler-failed", "-strategy", False),
        ("vtune: Error: The moon is full.\n" + NO_RESULT + FAILED, "profiler-failed", "The moon is full.", False),
        ("vtune: Error: The moon is full.\n" + FAILED, "profiler-failed", "The moon is full.", False),
        ("vtune: Fatal error: Odd {0} braces\n" + FAILED, "profiler-failed", "Odd {0} braces", False),
        (FAILED, "profiler-failed", "collection failed", False),
        (NO_RESULT * 4, "profiler-failed", "no result", False),
        ("vtune: Error: Cannot find knob depth. See the help", "profiler-failed", "Take depth out", False),
        ("sh: 1: amplxe-cl: not found\n", "profiler-failed", "`init`", False),
        ("mic1: boot failed\n" + FAILED, "profiler-failed", "Card 1 is not online", False),
        (
            "amplxe: Error: Cannot handle the given command due to an internal error.\n" + FAILED,
            "profiler-failed",
            "restart-mpss: if-needed",
            True,
        ),
        (
            "step 7 of 9\r" + "." * 5000 + "vtune: Error: Failed to connect to PMU reservation service (PAX).\r",
            "profiler-failed",
            "setup: {driver: if-needed}",
            True,
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_failure_is_told_once_by_its_first_cause(log, code, words, driver):
    [found] = alarms(log)
    assert (found.severity, found.code) == ("fatal", code)
    assert words in f"{found.cause} {found.fix}"
    assert found.said in log
    assert grep(FATAL, log)
    assert grep(DRIVER_FAULT, log) == driver


@pytest.mark.parametrize(
    "log",
    [
        "",
        "Fatal error: mesh too coarse\nError: Collection failed.\nInternal Error\nWarning: Cannot locate file `x'\n",
        "Cannot find knob volume\nThe specified data limit of 5 MB is reached\n",
        "Failed to connect to PMU reservation service\n",
        "git@server: " + NO_KEY + "falling back to the cache\n",
        "mic0: ready\nmic0: online (mode: linux image: /boot/x)\n",
        "vtune: Error: Cannot stop collection of GPU events\nvtune: Collection stopped.\n",
        "vtune: Using result path `/data/Internal Error'\n",
        "vtune: Executing actions 12 % Loading\rvtune: Warning: Something new.\r",
    ],
)
def test_a_healthy_log_raises_no_alarm(log):
    assert alarms(log) == []
    assert not grep(FATAL, log)
    assert not grep(DRIVER_FAULT, log)


@pytest.mark.parametrize(
    ("log", "code"),
    [
        ("42vtune: Warning: The specified data limit of 9 MB is reached.", "truncated"),
        ("vtune: Error: The moon is full.\nvtune: Collection stopped.", "profiler-warning"),
        ("vtune: Warning: The following events cannot be collected: X.", "profiler-warning"),
    ],
)
def test_lost_data_leads_the_harmless_warnings_and_is_no_failure(log, code):
    log = "".join(f"vtune: Warning: Cannot locate file `m{number}.ko'.\n" for number in range(50)) + log
    assert [(one.severity, one.code) for one in diagnose(log)] == [
        ("data-losing", code),
        ("harmless", "profiler-warning"),
    ]
    assert not grep(FATAL, log)


def test_an_unknown_processor_may_need_a_newer_vtune_or_an_older():
    [found] = alarms("vtune: Error: It is not applicable because VTune Profiler cannot recognize the processor.")
    assert "too new or too old" in found.cause
    assert all(words in found.fix for words in ("a newer one", "an older one", "profiler: perf"))


def test_every_entry_fills_in_its_texts_and_keeps_to_what_grep_knows():
    for message in MESSAGES:
        groups = ["x"] * re.compile(message.text).groups
        assert message.cause.format(*groups)
        assert message.fix.format(*groups) or message.severity == "harmless"
        assert not re.search(r"\\|\(\?|\[\[:|[*+]\?", message.pattern)


RECORDED = {
    "log_2015_app_not_found.txt": ("fatal", "3D_geom_nonlin_truss.x does not exist"),
    "log_2015_pax_error.txt": ("fatal", "driver is not loaded"),
    "log_amd_hw_errors.txt": ("fatal", "does not know this processor"),
    "log_perf_paranoid.txt": ("fatal", "the right to use perf"),
    "log_result_dir_exists.txt": ("fatal", "in use"),
    "log_unknown_analysis_type.txt": ("fatal", "no such analysis"),
    "log_2015_data_limit.txt": ("data-losing", "limit of 500 MB"),
    "log_macc_data_limit.txt": ("data-losing", "limit of 1000 MB"),
    "log_2015_no_licence.txt": ("data-losing", "no licence"),
    "log_hpc_driverless.txt": ("data-losing", "Hyper-Threading"),
}


def recorded(path):
    return path.read_bytes().decode(errors="replace")


@needs_samples
@pytest.mark.parametrize("name", RECORDED)
def test_a_recorded_log_gets_its_cause(name):
    log, (severity, words) = recorded(SAMPLES / name), RECORDED[name]
    first, *others = diagnose(log)
    assert first.severity == severity
    assert words in first.cause
    assert "fatal" not in [one.severity for one in others]
    assert grep(FATAL, log) == (severity == "fatal")
    # grep sees one line at a time, and the AMD log also asks for the driver.
    assert grep(DRIVER_FAULT, log) == any(part in name for part in ("pax", "paranoid", "amd"))


@needs_samples
def test_all_other_recorded_output_raises_no_alarm():
    others = [path for path in SAMPLES.rglob("*.txt") if path.name not in RECORDED]
    assert others
    for path in others:
        assert alarms(recorded(path)) == [], path.name
        assert not grep(FATAL, recorded(path)), path.name
