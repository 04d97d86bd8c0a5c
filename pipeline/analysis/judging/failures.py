"""Why a run failed, if it did. The first cause leads, and what follows from it is left out."""

from pipeline.analysis.judging.evidence import Evidence
from pipeline.analysis.judging.metrics import program_logs
from pipeline.analysis.judging.search import last_match
from pipeline.analysis.judging.servers import server_failure
from pipeline.profile.findings import KINDS, Finding
from pipeline.profilers.messages.diagnosis import Diagnosis

# Linux's numbers, whatever the controller runs.
_SIGNALS = {1: "HUP", 2: "INT", 3: "QUIT", 4: "ILL", 5: "TRAP", 6: "ABRT", 7: "BUS", 8: "FPE", 9: "KILL", 11: "SEGV"}
_SIGNALS |= {13: "PIPE", 14: "ALRM", 15: "TERM", 24: "XCPU", 25: "XFSZ", 31: "SYS"}


def as_finding(diagnosis: Diagnosis) -> Finding:
    return Finding(diagnosis.code, f"{diagnosis.cause} It said: {diagnosis.said}", diagnosis.fix)


def cut_off_by_slurm(ending: str) -> Finding:
    fixes = {"time-limit": "Raise `slurm.time`.", "out-of-memory": "Ask for more, as in `slurm: {options: --mem=64G}`."}
    return Finding(
        ending, KINDS[ending].meaning, f"{fixes.get(ending, '')} The same command measures it again.".strip()
    )


def _failed_rank(evidence: Evidence) -> Finding | None:
    """A rank that ended by itself is the cause. The launcher kills the others."""
    accepted = None, 137, 143, *evidence.settings.exit_codes
    for number, rank in evidence.ranks.items():
        if (status := rank.facts.exit_code) not in accepted:
            return _bad_status(f"Rank {number}", status or 0)
        if "profiler-exit" in rank.facts.noted and "start" not in rank.facts.noted:
            if cause := next((found for found in rank.diagnose("profiler.log") if found.severity == "fatal"), None):
                return as_finding(cause)
            said = rank.profiler_error() or rank.last_lines("profiler.log")
            message = f"{rank.profiler} did not start in rank {number}: {said}"
            return Finding("profiler-failed", message, "Profile fewer ranks a node with `mpi.profile`.")
        if "start" not in rank.facts.noted and int(rank.facts.noted.get("rank-exit", 0)) not in (0, *accepted):
            where = rank.facts.noted.get("host", "its node")
            message = f"Rank {number} could not be set up on {where}: {evidence.last_lines('stderr')}"
            return Finding("script-failed", message, "`init`, `workdir` and the profiler must work on every node.")
    return None


def _bad_status(who: str, status: int) -> Finding:
    if name := _SIGNALS.get(status - 128):
        return Finding("program-crashed", f"{who} died of SIG{name}.", "See all its output with `logs`.")
    fix = "See all its output with `logs`. If that status is fine, list it in `exit-codes`."
    return Finding("program-failed", f"{who} exited with status {status}.", fix)


def failure(evidence: Evidence) -> Finding | None:
    facts, settings, profiler = evidence.facts, evidence.settings, evidence.profiler
    status = facts.exit_code
    refused = status is not None and status not in settings.exit_codes and not evidence.cut and not settings.load
    if settings.load and (of_server := server_failure(evidence)):
        return of_server
    if facts.timed_out:
        what = "The program" if facts.timed_out == "program" else f"`{facts.timed_out}`"
        message = f"{what} was still running after {settings.timeout:g} s."
        return Finding("timeout", message, "Raise `timeout`, or set `duration` to profile only its start.")
    if "hung" in facts.noted:
        message = f"{profiler} did not stop after `duration`, nor when it was asked to."
        return Finding("profiler-hung", message, "Run again: a trial collection then tests the driver.")
    for found in evidence.diagnose("profiler.log", *["stderr"] * refused):
        if found.severity == "fatal" and KINDS[found.code].effect in ("failed", "pending"):
            return as_finding(found)
    if facts.profiler_crashed:
        message = f"{profiler} itself died of SIG{_SIGNALS.get(int(facts.noted['profiler-exit']) - 128, 'NAL')}."
        return Finding("profiler-failed", message, "See its last words with `logs`.")
    if refused:
        return _failed_rank(evidence) or _bad_status("The program", status or 0)
    if facts.phase != "done":
        what = f"`{facts.phase}`" if facts.phase in ("init", "setup", "before", "after") else "Starting the program"
        return Finding("script-failed", f"{what} failed: {evidence.last_lines('shell.log')}", "See it all with `logs`.")
    if status is None:
        said = evidence.profiler_error() or evidence.last_lines("profiler.log", "shell.log")
        return Finding("profiler-failed", f"{profiler} did not start: {said}", "See its whole message with `logs`.")
    return unexpected_output(evidence)


def unexpected_output(evidence: Evidence) -> Finding | None:
    return next(filter(None, (_unexpected(evidence, pattern) for pattern in evidence.settings.expect)), None)


def _unexpected(evidence: Evidence, pattern: str) -> Finding | None:
    logs, fix = program_logs(evidence.folder), "See it all with `logs`. If it is right, change `expect`."
    try:
        if any(last_match(pattern, log, group=0) is not None for log in logs):
            return None
    except TimeoutError:
        message = f"The pattern of `expect`, '{pattern}', takes too long on this output."
        return Finding("unexpected-output", message, "Start it with plain text or ^, or do without look-arounds.")
    # These come from the masked logs.
    ends = [f"Its {log.name} ends: {lines}" for log in logs if (lines := evidence.last_lines(log.name))]
    said = " ".join(ends) or "There is none."
    return Finding("unexpected-output", f"The program's output does not match '{pattern}'. {said}", fix)
