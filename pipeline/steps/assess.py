"""From the files of an attempt to its verdict. The data is judged, not the exit status alone."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path, PurePosixPath

from pipeline.experiment.case import Settings
from pipeline.jobs.facts import Facts, read_facts, read_log
from pipeline.profile.findings import Finding, worst_effect
from pipeline.profile.model import UNKNOWN, Profile, top_functions
from pipeline.profilers.profiler import Reading
from pipeline.profilers.registry import PROFILERS
from pipeline.store.record import Attempt, AttemptRecord, PlannedCase
from pipeline.store.summary import RunSummary

# Linux's numbers, whatever the controller runs.
_SIGNALS = {1: "HUP", 2: "INT", 3: "QUIT", 4: "ILL", 5: "TRAP", 6: "ABRT", 7: "BUS", 8: "FPE", 9: "KILL", 11: "SEGV"}
_SIGNALS |= {13: "PIPE", 14: "ALRM", 15: "TERM", 24: "XCPU", 25: "XFSZ", 31: "SYS"}


def blank_summary(attempt: Attempt, case: PlannedCase, profiler: str | None) -> RunSummary:
    return RunSummary(
        name=attempt.run.name,
        params=case.params,
        repetition=attempt.run.repetition,
        machine=case.settings.machine,
        profiler=profiler,
        attempt=attempt.number or None,
    )


def assess(
    folder: Path, attempt: Attempt, case: PlannedCase, profiler: str, damaged: list[str]
) -> tuple[AttemptRecord, Profile | None]:
    summary = blank_summary(attempt, case, profiler)
    if damaged:
        message = f"{', '.join(damaged)} changed on the machine after the run."
        summary.findings = [Finding("unreadable", message, "Check its disk, and run again.")]
        summary.status = "invalid"
    if damaged or not read_log(folder, "verdict"):
        return AttemptRecord(summary=summary), None

    facts, settings = read_facts(partial(read_log, folder)), case.settings
    findings = list(_failures(folder, facts, settings, profiler))
    reading = Reading()
    if facts.timing:
        summary.started = datetime.fromtimestamp(facts.timing.started, UTC)
        summary.elapsed, summary.clock = facts.timing.elapsed, facts.timing.clock
        summary.cpu_time, summary.cut = facts.cpu_time, facts.cut
        summary.exit_code = None if facts.cut or facts.timed_out else facts.exit_code
        reading = _read_profile(folder, facts, settings, profiler)
        summary.metrics = _metrics(folder, settings)
    if profile := reading.profile:
        summary.unit, summary.samples, summary.total = profile.unit, profile.samples, round(profile.total, 9)
        summary.functions = top_functions(profile.functions())
    # After a failure, whatever else is wrong follows from it.
    summary.findings = findings or [*reading.findings, *_missing_metrics(settings, summary.metrics)]
    summary.status, summary.step = worst_effect(summary.findings), "fetch"
    return AttemptRecord(summary=summary, program=facts.program, inputs=facts.inputs), profile


def _failures(folder: Path, facts: Facts, settings: Settings, profiler: str) -> Iterator[Finding]:
    status = facts.exit_code
    if facts.timed_out:
        what = "The program" if facts.timed_out == "program" else f"`{facts.timed_out}`"
        yield Finding(
            "timeout",
            f"{what} was still running after {settings.timeout:g} s.",
            "Raise `timeout`, or set `duration` to profile only its start.",
        )
    elif status is not None and status not in settings.exit_codes and not facts.cut:
        if name := _SIGNALS.get(status - 128):
            yield Finding("program-crashed", f"The program died of SIG{name}.", "See its output with `logs`.")
        else:
            fix = "See its output with `logs`. If that status is fine, list it in `exit-codes`."
            yield Finding("program-failed", f"The program exited with status {status}.", fix)
    elif facts.phase != "done":
        what = f"`{facts.phase}`" if facts.phase in ("init", "before", "after") else "Starting the program"
        yield Finding("script-failed", f"{what} failed: {_last_lines(folder, 'shell.log')}", "See it all with `logs`.")
    elif status is None:
        message = (
            f"{profiler} did not start: {_profiler_error(folder) or _last_lines(folder, 'profiler.log', 'shell.log')}"
        )
        yield Finding("profiler-failed", message, "See its whole message with `logs`.")


def _read_profile(folder: Path, facts: Facts, settings: Settings, profiler: str) -> Reading:
    if changed := read_log(folder, "binary-changed").strip():
        return Reading(None, [_binary_changed(changed, settings)])
    try:
        reading = PROFILERS[profiler].read(folder, settings)
    except (OSError, ValueError, KeyError) as error:
        why = _last_lines(folder, "export.log", "profiler.log") or str(error)
        return Reading(None, [Finding("unreadable", f"The data of {profiler} can't be read: {why}", "Run it again.")])
    if reading.profile and not reading.profile.samples:
        reading.findings.insert(0, _no_samples(folder, facts, settings))
    elif reading.profile:
        # Symbols of a rebuilt module are refused where its build id was recorded, and wrong where it wasn't.
        by_build_id = "--buildid-mmap" in facts.noted.get("options", "")
        for path in read_log(folder, "touched").splitlines() if PROFILERS[profiler].exports else ():
            names = {name for name, module in reading.profile.frames() if module == PurePosixPath(path).name}
            if path != facts.program and (names == {UNKNOWN} or not by_build_id):
                return Reading(None, [_binary_changed(path, settings)])
        assert facts.timing
        if not facts.cut and not reading.findings and facts.unobserved > max(0.5, 0.1 * facts.timing.elapsed):
            message = f"{profiler} stopped {facts.unobserved:.1f} s before the program did."
            reading.findings.append(Finding("truncated", message, "See why with `logs`, and run it again."))
    return reading


def _binary_changed(path: str, settings: Settings) -> Finding:
    advice = "`after` must leave it in place." if settings.after else "Restore it, or measure again."
    message = f"{path} has changed or gone since it was measured."
    return Finding("binary-changed", message, f"Its symbols would be wrong. {advice}")


def _no_samples(folder: Path, facts: Facts, settings: Settings) -> Finding:
    assert facts.timing
    if facts.timing.elapsed <= settings.delay:
        return Finding("no-samples", "The program ended before `delay` had passed.", "Shorten the delay.")
    message = f"The profiler took no sample of the program. {_profiler_error(folder)}".strip()
    return Finding("no-samples", message, "Give it more work, or set `profiler: none` for times alone.")


def _metrics(folder: Path, settings: Settings) -> dict[str, float]:
    """The last match counts, since programs print their final figure last."""
    if not settings.metrics:
        return {}
    matches: dict[str, str] = {}
    for log in filter(Path.exists, [folder / "stderr", folder / "stdout"]):
        with log.open(encoding="utf-8", errors="replace") as output:
            while block := output.read(1 << 22) + output.readline(1 << 22):
                for name, pattern in settings.metrics.items():
                    matches.update((name, text) for text in re.findall(pattern, block, re.MULTILINE)[-1:])
    metrics = {}
    for name, text in matches.items():
        with suppress(ValueError):
            metrics[name] = float(text)
    return {name: metrics[name] for name in settings.metrics if math.isfinite(metrics.get(name, math.nan))}


def _missing_metrics(settings: Settings, found: dict[str, float]) -> Iterator[Finding]:
    for name in settings.metrics:
        if name not in found:
            fix = "Its group must match a plain number. See the output with `logs`."
            yield Finding("missing-metric", f"The metric {name} is not in the program's output.", fix)


def _profiler_error(folder: Path) -> str:
    """The first error, since usage text and consequences follow it."""
    error = re.search(r"^ *error\b:?\s*(.+)", read_log(folder, "profiler.log"), re.IGNORECASE | re.MULTILINE)
    return error[1] if error else ""


def _last_lines(folder: Path, *logs: str) -> str:
    text = next(filter(None, (read_log(folder, log).strip() for log in logs)), "")
    return " ".join(line.strip() for line in text.splitlines()[-3:])
