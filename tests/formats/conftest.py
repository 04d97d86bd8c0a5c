from datetime import UTC, datetime

import pytest

from pipeline.analysis.judging.assess import summarize_profile
from pipeline.experiment.case import Settings
from pipeline.profile.model import Function, Profile
from pipeline.store.record import Attempt, AttemptRecord, PlannedCase, Record, Run
from pipeline.store.result import Result
from pipeline.store.summary import Origin


def _frame(name):
    return Function(*f"{name}@app".split("@")[:2]) if isinstance(name, str) else name


@pytest.fixture
def store(lab):
    """Makes the lab's first result of cases: params, then runs. A run maps stacks to weights.

    A stack holds frames, functions, or `name@module`.
    """

    def make(*cases, units=(), failed=()):
        planned = [
            PlannedCase(
                number=number, params=params, settings=Settings(repeat=len(runs)), contents={}, key="", work=None
            )
            for number, (params, *runs) in enumerate(cases, 1)
        ]
        record = Record(
            id="0",
            experiment="trial",
            description="",
            folder=str(lab.folder),
            created=datetime.now(UTC),
            origin=Origin(perfplan="", python="", system=""),
            overrides=[],
            cases=planned,
            picked={case.number for case in planned},
        )
        result = Result(lab.result())
        result.create(record, "")
        for case, (_, *runs) in zip(planned, cases, strict=True):
            for repetition, stacks in enumerate(runs, 1):
                attempt = Attempt(Run(case.number, repetition), 1)
                profile = Profile(units[case.number - 1] if units else "seconds")
                for stack, weight in stacks.items():
                    profile.add(map(_frame, stack), weight, samples=1)
                summary = case.blank_summary(attempt, "perf")
                summarize_profile(summary, profile)
                summary.elapsed = repetition
                summary.status, summary.step = "failed" if summary.name in failed else "ok", "fetch"
                (result.incoming / attempt.name).mkdir(parents=True)
                result.add_attempt(attempt, AttemptRecord(summary=summary), profile)

    return make
