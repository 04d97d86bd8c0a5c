"""What the run without the profiler says of a failure."""

from collections.abc import Iterator

from pipeline.analysis.judging.evidence import Evidence
from pipeline.profile.findings import Finding


def control_run_findings(evidence: Evidence) -> Iterator[Finding]:
    control, profiler = Evidence(evidence.folder / "control", evidence.settings, "none"), evidence.profiler
    facts = control.facts
    if not facts.timing:
        return
    if facts.cut or facts.exit_code in evidence.settings.exit_codes:
        how = f"was still running after {facts.timing.elapsed:.0f} s" if facts.cut else "succeeded"
        message = f"In a control run without {profiler}, the program {how}: {profiler} is the likely cause."
        yield Finding("profiler-at-fault", message, "Try another profiler, analysis or version.")
    else:
        message = f"In a control run without {profiler}, the program failed too, with status {facts.exit_code}."
        yield Finding("program-at-fault", message, f"The fault is the program's, and not {profiler}'s.")
