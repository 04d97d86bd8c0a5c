"""The profile that the page shows for a case, and the words that go with it."""

from typing import NamedTuple

from pipeline.analysis.weights import weight_name
from pipeline.profile.model import MEMORY, FunctionCost, Profile
from pipeline.store.cases import CaseRuns, ProfileOf, mean_profile, ok, typical
from pipeline.store.summary import RunSummary


class Shown(NamedTuple):
    runs: list[RunSummary]
    profile: Profile
    functions: list[FunctionCost]
    note: str
    warning: str = ""
    timed: Profile | None = None
    """That of the typical run, which still has its threads and times."""

    @property
    def typical(self) -> RunSummary:
        return typical(self.runs)

    @property
    def weight(self) -> str:
        if self.profile.memory_kinds:
            return MEMORY[self.profile.main_kind]
        return weight_name(self.runs) if self.profile.unit == "seconds" else self.profile.unit

    @property
    def other_kinds(self) -> list["Shown"]:
        """A profile of memory has several, of which this one shows the first. Those without any bytes are left out."""
        parts = map(self._of_kind, self.profile.memory_kinds[1:])
        return [part for part in parts if part.profile.total]

    def _of_kind(self, kind: str) -> "Shown":
        part = self.profile.of_kind(kind)
        timed = self.timed.of_kind(kind) if self.timed and kind in self.timed.values else None
        return self._replace(profile=part, functions=part.functions(), timed=timed)


def shown_for(case: CaseRuns, profile_of: ProfileOf) -> Shown:
    """The mean of the ok runs. Without any, the last profile there is: a hung program's tells where it hung."""
    if runs := ok(case.runs):
        return Shown(runs, case.profile, case.functions, _note(case), timed=profile_of(typical(runs)))
    for run in reversed(case.runs):
        if run.status in ("failed", "invalid") and (profile := profile_of(run)) and profile.total:
            codes = ", ".join(dict.fromkeys(finding.code for finding in run.findings if finding.effect != "ok"))
            warning = (
                f"This case has no ok run. This is the profile of the {run.status} run {run.name}"
                f"{codes and f' ({codes})'}. It may mislead, and it counts in no other figure of this page."
            )
            return Shown([run], mean_profile([profile]), profile.functions(), "", warning, profile)
    return Shown([], Profile(), [], "None: this case has no ok run.")


def _note(case: CaseRuns) -> str:
    if not case.profiled:
        return "None: its runs have times but no profile."
    if not case.functions:
        return "None: no samples were taken."
    samples = f", {case.profile.samples:,} samples" if case.profile.samples else ""
    return f"Mean of {case.profiled} runs{samples}." if case.profiled > 1 else f"One run{samples}."
