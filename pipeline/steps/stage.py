"""The step `stage`: copy what changed, and build each work folder."""

from collections.abc import Mapping

from pipeline.errors import PerfplanError
from pipeline.jobs.case_script import case_script, mirror_path
from pipeline.jobs.job import Task
from pipeline.jobs.transfer import mirror, send_archives
from pipeline.plan.plan import Plan
from pipeline.plan.sources import read_source
from pipeline.profilers.registry import PROFILERS
from pipeline.reports.text import name_some
from pipeline.steps.check.inspector import Inspector
from pipeline.store.record import PlannedCase, SourceFile, copied_files, digest_of
from pipeline.work.machine_work import MachineWork


def stamp(result_id: str, case: PlannedCase, declared: Mapping[str, str]) -> str:
    """Each result builds anew, since a build can read more than `files` and `inputs` tell."""
    return digest_of([result_id, case.work, declared if case.settings.build else None])[:16]


def stage(work: MachineWork, plan: Plan, redo: bool = False) -> bool:
    """Says whether it built anything. Paths come from the plan, since the repository may have moved."""
    cases = [case for case in work.cases if case.work] if redo else work.unstaged()
    if cases:
        _fill_work_folders(work, plan, cases)
    else:
        work.note("stage: up to date" if work.stamps else "stage: nothing to copy or build", routine=True)
    staged = [case for case in work.cases if case.work]
    # The command that built them may not have come this far, or may have found an obstacle.
    if staged and (cases or not _measured(work).issuperset(case.number for case in staged)):
        _check_deferred(work, staged)
    lend_tools(work)
    return bool(cases)


def lend_tools(work: MachineWork) -> None:
    tools = filter(None, (PROFILERS[name].tool_to_lend() for name in work.to_lend))
    entries = {name: entry for tool in tools for name, entry in read_source(tool, work.result.path).entries.items()}
    if entries and mirror(work.job, "tools", entries, [], work.note_waiting):
        work.note(f"stage: {', '.join(entries)} sent")
    work.to_lend.clear()


def _fill_work_folders(work: MachineWork, plan: Plan, cases: list[PlannedCase]) -> None:
    record = work.result.record
    planned = {case.identity: case for case in plan.cases}
    here = [case for case in plan.cases if case.settings.machine == work.name]
    paths = {path for case in here for path in copied_files(case.settings, case.checkout)}
    wanted: dict[str, SourceFile | None] = {
        f"{mirror_path(path).partition('/')[0]}/{name}": entry
        for path in paths
        for name, entry in plan.sources[path].entries.items()
    }
    sent = mirror(work.job, "files", wanted, {case.work for case in here if case.work}, work.note_waiting)

    if left_out := sorted({name for path in paths for name in plan.sources[path].left_out}):
        work.note(f"stage: left out {name_some(left_out)}")
    builders = {case.work: case for case in reversed(cases) if case.work}
    archives = _send_revisions(work, plan, [planned[case.identity] for case in work.cases])
    scripts = {
        case.number: case_script(
            planned[case.identity], record.folder, [], _stamps_of(work, work_folder), archives.get(work_folder, ())
        )
        for work_folder, case in builders.items()
    }
    work.start((Task("build", case.number) for case in reversed(builders.values())), scripts)
    work.follow()
    for task in work.failed:
        output = "\n".join(work.output_of(task).splitlines()[-40:])
        which = f" for {work.result.case(task.case).label}" if len(builders) > 1 else ""
        work.session.errors.append(PerfplanError(f"{work.name}: staging failed{which}:\n{output}"))
    unready = {case.number for case in work.unstaged()}
    work.cases = [case for case in work.cases if case.number not in unready]
    if unready and work.session.request.fail_fast:
        work.cases = []
    if any(case.work for case in work.cases):
        work.note(f"stage: {sent} file(s) sent, {len(builders) - len(work.failed)} work folder(s) ready")


def _send_revisions(work: MachineWork, plan: Plan, cases: list[PlannedCase]) -> dict[str, list[str]]:
    """Gives the names of the archives that make up each work folder."""
    copies = {case.work: plan.copies[case.number] for case in cases if case.work and case.checkout}
    for note in dict.fromkeys(note for copy in copies.values() for note in copy.notes):
        work.note(f"stage: {note}")
    if wanted := {archive.name: archive.write for copy in copies.values() for archive in copy.archives}:
        sent = send_archives(work.job, wanted, work.note_waiting)
        work.note(f"stage: {sent} of the repository's {len(wanted)} part(s) sent")
    return {folder: [archive.name for archive in copy.archives] for folder, copy in copies.items()}


def _stamps_of(work: MachineWork, work_folder: str) -> str:
    return " ".join(sorted({work.stamps[case.number] for case in work.cases if case.work == work_folder}))


def _measured(work: MachineWork) -> set[int]:
    return {attempt.run.case for attempt in [*work.result.attempts, *work.state.attempts]}


def _check_deferred(work: MachineWork, cases: list[PlannedCase]) -> None:
    record, job = work.result.record, work.job
    inspection = Inspector(
        job.machine, cases, record.folder, work.result.path.parent, record.profilers, job.scratch_dir
    ).inspect()
    inspection.require_clear(work.name)
    work.to_lend |= inspection.lent
    machine = record.machines[work.name]
    machine.watch.roots |= inspection.machine.watch.roots
    machine.surroundings = inspection.machine.surroundings | machine.surroundings
    measured = _measured(work)
    for number, found in inspection.cases.items():
        if found.profiler and number not in measured:
            record.profilers[number] = found.profiler
    work.result.save()
