"""Whether a comparison lets a CI job pass."""

from collections import Counter

from pipeline.analysis.comparison.model import CaseChange, Gate


def decide(cases: list[CaseChange], fail_above: float | None, *, is_partial: bool = False) -> Gate | None:
    if fail_above is None:
        return None
    limit = f"{100 * fail_above:g}%"
    if regressions := Counter("need more memory" if one.is_memory else "are slower" for one in cases if one.regression):
        counts = " and ".join(f"{count} case(s) {worse}" for worse, count in regressions.items())
        return Gate(fail_above, "regression", f"{counts} by more than {limit}.")
    if not any(case.verdict for case in cases):
        reasons = "; ".join(dict.fromkeys(case.reason for case in cases)) or "there is no other case"
        return Gate(fail_above, "undecidable", f"There is nothing to compare: {reasons}.")
    if broken := sum(bool(case.new.failed) for case in cases):
        return Gate(fail_above, "undecidable", f"{broken} case(s) have new runs that failed or are invalid.")
    if retried := sum(bool(case.new.failed_attempts) for case in cases):
        message = f"{retried} case(s) succeeded only when they were tried again. `run --fresh` measures them anew."
        return Gate(fail_above, "undecidable", message)
    if gaps := sum(bool(case.new.missing and case.old.repetitions) for case in cases):
        return Gate(fail_above, "undecidable", f"{gaps} case(s) have new runs without a value.")
    measured = {case.metric for case in cases if case.new.repetitions}
    if unknown := [case.metric for case in cases if case.metric and case.metric not in measured]:
        return Gate(fail_above, "undecidable", f"No new run has the metric {unknown[0]}.")
    if is_partial:
        return Gate(fail_above, "undecidable", "The new result has runs that are not measured yet.")
    worse = " or ".join(dict.fromkeys("to need more memory" if case.is_memory else "to be slower" for case in cases))
    sentences = [f"No case is shown {worse} by more than {limit}."]
    if needed := [case.repetitions_needed for case in cases if case.repetitions_needed]:
        sentences.append(
            f"That is no proof for {len(needed)} inconclusive case(s); about {max(needed)} repetitions would decide."
        )
    if unjudged := sum(not case.verdict for case in cases):
        sentences.append(f"{unjudged} case(s) have no verdict.")
    return Gate(fail_above, "passed", " ".join(sentences))
