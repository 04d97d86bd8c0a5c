"""What would mislead in the profile of a run that did not fail."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from pipeline.analysis.judging.coverage import gaps
from pipeline.analysis.judging.evidence import Evidence
from pipeline.analysis.judging.failures import as_finding
from pipeline.analysis.judging.launchers import launcher_only
from pipeline.analysis.judging.noise import crowded
from pipeline.errors import MALFORMED
from pipeline.profile.findings import Finding
from pipeline.profile.model import UNKNOWN, Profile
from pipeline.profilers.profiler import Reading
from pipeline.profilers.registry import PROFILERS


def read_profile(evidence: Evidence) -> Reading:
    """No profile at all where its names can't be trusted."""
    if changed := evidence.log("binary-changed").strip():
        return Reading(None, [_binary_changed(evidence, changed)])
    try:
        reading = PROFILERS[evidence.profiler].read(evidence.folder, evidence.settings)
    except (OSError, *MALFORMED) as error:
        causes = [found for found in evidence.diagnose("profiler.log", "export.log") if found.severity != "harmless"]
        if causes and causes[0].code == "no-samples":
            return Reading(None, [as_finding(causes[0])])
        why = causes[0].cause if causes else f"{error}. {evidence.last_lines('export.log')}".strip()
        message = f"The data of {evidence.profiler} can't be read: {why}"
        return Reading(None, [Finding("unreadable", message, causes[0].fix if causes else "Run it again.")])
    if reading.profile and reading.profile.started:
        reading.profile.intervals = evidence.facts.marks.intervals_since(reading.profile.started)
    if reading.profile and (changed := _rebuilt_module(evidence, reading.profile)):
        return Reading(None, [_binary_changed(evidence, changed)])
    return reading


def flaws(evidence: Evidence) -> Iterator[Finding]:
    reading, facts = evidence.reading, evidence.facts
    assert facts.timing
    if elsewhere := launcher_only(evidence):
        yield elsewhere
        return
    if reading.profile and reading.is_empty:
        yield _no_samples(evidence)
        yield from gaps(evidence, reading.profile)
        return
    yield from reading.findings
    if reading.elapsed is not None and reading.elapsed > 1.05 * facts.timing.elapsed + 1:
        message = f"{evidence.profiler} says {reading.elapsed:.3f} s, but all of it took {facts.timing.elapsed:.1f} s."
        yield Finding("implausible-elapsed", message, "Set the clocks of host and card alike, and measure again.")
    stopped_early = facts.unobserved > max(0.5, 0.1 * facts.timing.elapsed)
    if reading.profile and stopped_early and not evidence.cut and not reading.findings:
        message = f"{evidence.profiler} stopped {facts.unobserved:.1f} s before the program did."
        yield Finding("truncated", message, "See why with `logs`, and run it again.")
    if reading.profile:
        said = evidence.diagnose("profiler.log", "export.log")
        yield from (as_finding(found) for found in said if found.severity == "data-losing")
    if reading.profile and reading.expects_functions and not reading.findings and not stopped_early:
        yield from gaps(evidence, reading.profile)
    if not evidence.ranks and not PROFILERS[evidence.profiler].starts_program:
        yield from crowded(facts)


def _rebuilt_module(evidence: Evidence, profile: Profile) -> str:
    """Symbols of a rebuilt module are refused where its build id was recorded, and wrong where it wasn't."""
    by_build_id = "--buildid-mmap" in evidence.facts.noted.get("options", "")
    for path in evidence.log("touched").splitlines() if PROFILERS[evidence.profiler].exports else ():
        names = {one.name for one in profile.all_functions() if one.module == PurePosixPath(path).name}
        if path != evidence.facts.program and (names == {UNKNOWN} or not by_build_id):
            return path
    return ""


def _binary_changed(evidence: Evidence, path: str) -> Finding:
    advice = "`after` must leave it in place." if evidence.settings.after else "Restore it, or measure again."
    message = f"{path} has changed or gone since it was measured."
    return Finding("binary-changed", message, f"Its symbols would be wrong. {advice}")


def _no_samples(evidence: Evidence) -> Finding:
    assert evidence.facts.timing
    if window := evidence.facts.marks.window:
        message = f"The part of the run that was measured took {window.seconds:.3f} s, and got no sample."
        return Finding("no-samples", message, "Give it more work, or set `profiler: none`. Flush each mark at once.")
    if evidence.facts.timing.elapsed <= evidence.settings.delay:
        return Finding("no-samples", "The program ended before `delay` had passed.", "Shorten the delay.")
    if said := next((found for found in evidence.diagnose("profiler.log") if found.code == "no-samples"), None):
        return as_finding(said)
    message = f"The profiler took no sample of the program. {evidence.profiler_error()}".strip()
    return Finding("no-samples", message, "Give it more work, or set `profiler: none` for times alone.")
