"""What went wrong with a server or with its load."""

from collections.abc import Iterator

from pipeline.analysis.judging.evidence import Evidence
from pipeline.profile.findings import Finding


def server_failure(evidence: Evidence) -> Finding | None:
    facts, noted = evidence.facts, evidence.facts.noted
    if not facts.timing:
        return None
    last_words = _quote("Its last words", evidence.last_lines("stderr", "stdout")) or " It printed nothing."
    if "ready" not in noted and ("never-ready" in noted or facts.timed_out == "program"):
        message = f"The server was not ready after {facts.timing.elapsed:.0f} s.{last_words}"
        message += _quote("`ready` said", evidence.last_lines("ready-stderr.log", "ready-stdout.log", count=1))
        fix = "Check `ready`. If the server needs longer, set a longer `timeout`. Without one, it has a minute."
        return Finding("server-not-ready", message, fix)
    if facts.timed_out == "program":
        what = "The server was still stopping" if "loaded" in noted else "The load was still running"
        message = f"{what} {evidence.settings.timeout:g} s after the server's start."
        return Finding("timeout", message, "Raise `timeout`, or shorten the load.")
    if "load-exit" not in noted:
        when = "under the load" if "ready" in noted else "before it was ready"
        fix = (
            "It must stay in the foreground until it is stopped." if facts.exit_code == 0 else "See it all with `logs`."
        )
        return Finding("server-died", f"The server ended {when}, with status {facts.exit_code}.{last_words}", fix)
    for number, rank in evidence.ranks.items():
        if "stopped" not in rank.facts.noted:
            message = f"Rank {number} ended before the load did, with status {rank.facts.exit_code}.{last_words}"
            return Finding("server-died", message, "Every rank must serve until it is stopped.")
    if noted["load-exit"] != "0":
        message = f"The load exited with status {noted['load-exit']}."
        message += _quote("Its last words", evidence.last_lines("load-stderr.log", "load-stdout.log"))
        return Finding("load-failed", message, "See its output and the server's with `logs`.")
    return None


def slow_to_stop(evidence: Evidence) -> Iterator[Finding]:
    if any("server-killed" in part.facts.noted for part in (evidence, *evidence.ranks.values())):
        message = "The server was still running ten seconds after TERM, and was killed. The measurement stands."
        yield Finding("server-killed", message, "Let it end on TERM. A script should start it with `exec`.")


def _quote(lead: str, words: str) -> str:
    return f" {lead}: {words}" if words else ""
