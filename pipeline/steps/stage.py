"""The step `stage`: copy what changed, and build each work folder."""

from collections.abc import Mapping

from pipeline.errors import PerfplanError
from pipeline.jobs.case_script import case_script, mirror_path
from pipeline.jobs.job import Task
from pipeline.jobs.transfer import mirror
from pipeline.plan.plan import Plan
from pipeline.plan.sources import read_source
from pipeline.profilers.py_spy import bundled_executable
from pipeline.steps.check import Inspector
from pipeline.steps.share import Share
from pipeline.store.record import PlannedCase, SourceFile, digest_of


def stamp(result_id: str, case: PlannedCase, declared: Mapping[str, str]) -> str:
    """Each result builds anew, since a build can read more than `files` and `inputs` tell."""
    return digest_of([result_id, case.work, declared if case.settings.build else None])[:16]


def stage(share: Share, plan: Plan, redo: bool = False) -> bool:
    """Says whether it built anything. Paths come from the plan, since the repository may have moved."""
    cases = [case for case in share.cases if case.work] if redo else share.unstaged()
    if cases:
        _fill_work_folders(share, plan, cases)
    else:
        share.note("stage: up to date" if share.stamps else "stage: nothing to copy or build")
    staged = [case for case in share.cases if case.work]
    if staged and (cases or any(case.number not in share.result.record.profilers for case in staged)):
        _check_deferred(share, staged)
    lend_py_spy(share)
    return bool(cases)


def lend_py_spy(share: Share) -> None:
    if share.borrows_py_spy and (executable := bundled_executable()):
        entries = read_source(executable, share.result.path).entries
        if mirror(share.job, "tools", entries, [], share.note_waiting):
            share.note("stage: py-spy sent")
        share.borrows_py_spy = False


def _fill_work_folders(share: Share, plan: Plan, cases: list[PlannedCase]) -> None:
    record = share.result.record
    planned = {case.identity: case for case in plan.cases}
    here = [case for case in plan.cases if case.settings.machine == share.name]
    wanted: dict[str, SourceFile | None] = {
        f"{mirror_path(path).partition('/')[0]}/{name}": entry
        for path in {path for case in here for path in case.settings.files}
        for name, entry in plan.sources[path].entries.items()
    }
    sent = mirror(share.job, "files", wanted, {case.work for case in here if case.work}, share.note_waiting)

    if left_out := sorted(
        {name for case in here for path in case.settings.files for name in plan.sources[path].left_out}
    ):
        share.note(f"stage: left out {', '.join(left_out[:8])}{' and more' * (len(left_out) > 8)}")
    builders = {case.work: case for case in reversed(cases) if case.work}
    scripts = {
        case.number: case_script(planned[case.identity], record.folder, [], _stamps_of(share, work))
        for work, case in builders.items()
    }
    share.start((Task("build", case.number) for case in reversed(builders.values())), scripts)
    share.follow()
    for chore in share.failed:
        output = "\n".join(share.output_of(chore).splitlines()[-40:])
        which = f" for {share.result.case(chore.case).label}" if len(builders) > 1 else ""
        share.session.errors.append(PerfplanError(f"{share.name}: staging failed{which}:\n{output}"))
    unready = {case.number for case in share.unstaged()}
    share.cases = [case for case in share.cases if case.number not in unready]
    if unready and share.session.request.fail_fast:
        share.cases = []
    if any(case.work for case in share.cases):
        share.note(f"stage: {sent} file(s) sent, {len(builders) - len(share.failed)} work folder(s) ready")


def _stamps_of(share: Share, work: str) -> str:
    return " ".join(sorted({share.stamps[case.number] for case in share.cases if case.work == work}))


def _check_deferred(share: Share, cases: list[PlannedCase]) -> None:
    record, job = share.result.record, share.job
    inspection = Inspector(
        job.machine, cases, record.folder, share.result.path.parent, record.profilers, job.site
    ).inspect()
    inspection.require_clear(share.name)
    share.borrows_py_spy |= inspection.borrows_py_spy
    machine = record.machines[share.name]
    machine.watch.roots |= inspection.machine.watch.roots
    machine.surroundings = inspection.machine.surroundings | machine.surroundings
    measured = {attempt.run.case for attempt in [*share.result.attempts, *share.state.attempts]}
    for number, found in inspection.cases.items():
        if found.profiler and number not in measured:
            record.profilers[number] = found.profiler
    share.result.save()
