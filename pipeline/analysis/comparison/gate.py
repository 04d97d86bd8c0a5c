"""Whether a comparison lets a CI job pass."""

from pipeline.analysis.comparison.model import CaseChange, Gate


def decide(cases: list[CaseChange], fail_above: float | None) -> Gate | None:
    if fail_above is None:
        return None
    limit = f"{100 * fail_above:g}%"
    if regressions := sum(case.regression for case in cases):
        return Gate(fail_above, "regression", f"{regressions} case(s) are slower by more than {limit}.")
    if not any(case.verdict for case in cases):
        reasons = "; ".join(dict.fromkeys(case.reason for case in cases)) or "there is no other case"
        return Gate(fail_above, "undecidable", f"There is nothing to compare: {reasons}.")
    if broken := sum(bool(case.new.failed) for case in cases):
        return Gate(fail_above, "undecidable", f"{broken} case(s) have new runs that failed or are invalid.")
    sentences = [f"No case is shown to be slower by more than {limit}."]
    if needed := [case.repetitions_needed for case in cases if case.repetitions_needed]:
        sentences.append(f"{len(needed)} case(s) are inconclusive; about {max(needed)} repetitions would decide.")
    if unjudged := sum(not case.verdict for case in cases):
        sentences.append(f"{unjudged} case(s) have no verdict.")
    return Gate(fail_above, "passed", " ".join(sentences))
