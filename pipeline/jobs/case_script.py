"""A case as shell: the settings and command lines that the job's scripts work from."""

import platform
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import PurePath, PurePosixPath

from pipeline import shell
from pipeline.experiment.case import Settings
from pipeline.experiment.scripts import asked_variables
from pipeline.jobs.calls import CaseScript
from pipeline.jobs.slurm import sbatch_options
from pipeline.profilers.profiler import Target
from pipeline.profilers.registry import PROFILERS
from pipeline.store.facts import output_key
from pipeline.store.record import PlannedCase, copied_files, digest_of

_HOST = Target(name="", runs_program=False, environment={}, task_script="", path_script="")
_BUILD_VARIABLES = {"CC", "CFLAGS", "CPPFLAGS", "CXX", "CXXFLAGS", "FC", "FFLAGS", "LDFLAGS", "RUSTFLAGS"}
# A command that does not exist is not worth waiting for. The shell's own "Terminated" must not pass for its last words.
# A try is no condition of the loop, since `set -e` would not hold there. It lists its variables for masking.
_UNTIL_READY = """set +e; while :; do
(set -e; trap '{{ set >|"$PERFPLAN_LISTING"; }} 2>/dev/null' EXIT; exec 2>&9 9>&-
{}
)
case $? in 0) break ;; 127) exit 127 ;; esac; sleep 0.05; done 9>&2 2>/dev/null"""


def case_script(
    case: PlannedCase, folder: str, profilers: list[str], stamp: str = "", archives: Sequence[str] = ()
) -> CaseScript:
    """`folder` is the experiment's own. With several profilers the script serves only to probe them.

    A build leaves the `stamp`, and unpacks the `archives` of its revision.
    """
    settings = case.settings
    target, target_files = find_target(settings)
    stop_after = settings.timeout if settings.duration is None else settings.delay + settings.duration
    values = {
        "profiler": " ".join(profilers),
        **_shell_lines(case, target),
        "named_variables": " ".join(sorted(_named_variables(settings))),
        "delay": _seconds(settings.delay),
        "duration": _seconds(settings.duration),
        "timeout": _seconds(settings.timeout),
        "stop_after": _seconds(stop_after),
        "stop_reason": "timeout" if settings.duration is None else "duration",
        "exit_codes": " ".join(map(str, settings.exit_codes)),
        "has_files": "yes" * bool(case.contents),
        "copy_folder": case.checkout.folder if case.checkout else "",
        "uses_mpi": "yes" * settings.starts_mpi,
        "launcher": PurePosixPath(settings.mpi.launcher).name if settings.mpi and settings.has_ranks else "",
        "profiled_ranks": " ".join(map(str, (settings.mpi and settings.mpi.profiled) or ())),
        "control_run": "yes" * (settings.control_run and not settings.attach and not settings.load),
        "region": settings.region or "",
        "data_limit": str(int(settings.data_limit)),
        "show_source": "yes" * settings.show_source,
        "stamp": stamp,
        "output_limit": "",
        "needs_root": "yes" * bool(settings.setup.model_dump(exclude_defaults=True, exclude={"sysctl"})),
        "target": target.name,
        "target_hooks": target.task_script,
        "target_script": "",
    }
    if settings.machine == "local":
        values["local_tool"] = str(next(filter(None, (PROFILERS[name].tool_to_lend() for name in profilers)), ""))
    home = shell.quote(folder) if settings.machine == "local" else '"$HOME"'
    functions: dict[str, Iterable[str]] = {
        "copy_files": _copy_files(case, archives),
        "for_each_sysctl": [f'"$1" {shell.join(setting)}' for setting in settings.setup.sysctl.items()],
        "print_scratch": _using([settings.scratch], "pp_say {}"),
        "list_symbol_folders": _using(settings.symbols, "list_paths {}"),
        "list_typed_secrets": [f"pp_say {shell.quote(f'SECRET={shell.quote(one)}')}" for one in case.secrets.values()],
        "waive_secrets": [f'export {name}="${{{name}-}}"' for name in asked_variables(settings.init)],
    }
    if settings.outputs:
        values["output_limit"] = str(settings.data_limit)
        values["plain_names"] = "yes" * (platform.system() != "Linux")
        entries = (f"printf '%s\\n' {output_key(word)} {shell.expand(word)}" for word in settings.outputs)
        functions["list_outputs"] = [*_requirements(settings.outputs), *entries]
    if settings.slurm:
        functions["try_submission"] = [
            f'sbatch --test-only "$@" {shell.expand_all(sbatch_options(settings))} --wrap=true'
        ]
    if settings.mpi and settings.has_ranks:
        functions["list_launcher"] = [f"find_program {shell.expand(settings.mpi.launcher)}"]
        functions["exec_launcher"] = [f'exec {shell.expand_all(settings.mpi.launch)} "$@"']
    if target.runs_program:
        values["target_script"] = _script(case, {"is_on_target": "yes"}, _program(case, settings, target, '"$HOME"'))
        values["attach"] = ""
        functions |= _program(case, Settings.model_construct(profiler_args=settings.profiler_args), _HOST, home)
        functions |= {name: [f"list_on_target {name}"] for name in ("list_program", "list_declared", "list_arguments")}
        functions["exec_bare_program"] = ["exec_on_target"]
    else:
        functions |= _program(case, settings, target, home)
        functions["set_environment"] = ["PATH=$pp_user_path", *functions["set_environment"]]
    if len(profilers) == 1:
        values |= PROFILERS[profilers[0]].variables(settings)
        values["has_window"] = "yes" * PROFILERS[profilers[0]].has_window(settings)
        functions |= PROFILERS[profilers[0]].commands(settings)
    # Control runs and the ranks that are not profiled use `none`.
    needs = {name: text for profiler in ("none", *profilers) for name, text in PROFILERS[profiler].scripts().items()}
    if case.checkout:
        needs["imports.py"] = shell.script(__package__, "python/imports.py")
    return CaseScript(_script(case, values, functions), needs | target_files)


def find_target(settings: Settings) -> tuple[Target, dict[str, str]]:
    """The device that the case measures, and the shell files of the profiler that reaches it."""
    found = ((target, one.scripts()) for one in PROFILERS.values() if (target := one.target(settings)))
    return next(found, (_HOST, {}))


def _script(case: PlannedCase, values: Mapping[str, str], functions: Mapping[str, Iterable[str]]) -> str:
    return "".join(
        [
            shell.assignments({"attach": case.settings.attach or "", **values}),
            *(f"{line}\n" for line in _assignments(case, _named_variables(case.settings))),
            f'pp_work="$pp_scratch_dir"/work/{case.work or "none"}\n',
            *(shell.function(name, lines) for name, lines in functions.items()),
        ]
    )


def _shell_lines(case: PlannedCase, target: Target) -> dict[str, str]:
    """The commands that the user's own shell gets, in which nothing of ours can be called. See init.sh."""
    settings, load = case.settings, case.settings.load
    secrets = _assignments(case, _named_variables(settings))
    enter = [f"command cd -- {shell.expand(settings.workdir)}"] if settings.workdir and not target.runs_program else []
    environment = {} if target.runs_program else target.environment | settings.environment
    like_program = [*secrets, *enter, *_exports(environment, checked=False)]

    def command(lines: str, preparation: Iterable[str] = (), end: str = "") -> str:
        own = _assignments(case, asked_variables(lines))
        return "\n".join([*preparation, *own, f"eval {shell.quote(lines + end)}"]) if lines else ""

    return {
        "init": command(settings.init, end="\n:"),
        "build": command(settings.build, [] if settings.files else enter),
        "before": command(settings.before, like_program),
        "after": command(settings.after, like_program),
        "ready": command(_UNTIL_READY.format(load.ready), like_program) if load else "",
        "load": command(load.command, like_program) if load else "",
    }


def _assignments(case: PlannedCase, names: Iterable[str]) -> list[str]:
    """The secrets that were typed into the experiment are set only where they stood."""
    return [f"{name}={shell.quote(case.secrets[name])}" for name in sorted(names) if name in case.secrets]


def _named_variables(settings: Settings) -> set[str]:
    """The variables that the file names outside its shell lines. `init` need not export them."""
    words = [
        *(settings.stdin, settings.workdir, settings.scratch, *settings.inputs, *settings.outputs, *settings.symbols),
        *(*settings.command, *settings.environment.values(), *settings.profiler_args),
        *(settings.mpi.launch if settings.mpi else ()),
        *(settings.slurm.options if settings.slurm else ()),
    ]
    return {name for word in filter(None, words) for name in shell.variables(word)}


def _program(case: PlannedCase, settings: Settings, target: Target, home: str) -> dict[str, Iterable[str]]:
    """The functions that belong where the program runs."""
    declared = [*filter(None, [settings.stdin]), *settings.inputs]
    stdin = f" <{shell.expand(settings.stdin)}" if settings.stdin else ""
    return {
        "enter_case_dir": [f"cd {_start(case)}" if case.contents else f"cd {home}"],
        "enter_workdir": _using([settings.workdir], "cd -- {}"),
        "set_environment": _exports(target.environment | settings.environment),
        "require_variables": _requirements(
            [*settings.command, *declared, *settings.profiler_args, *(settings.mpi.launch if settings.mpi else ())]
        ),
        "list_program": [f"find_program {shell.expand(word)}" for word in settings.command[:1]],
        "tell_program": [f"tell_command {shell.expand_all(settings.command)}"],
        "list_declared": [f"list_paths {shell.expand_all(declared)}"],
        "list_command": [f"pp_say {shell.expand(word)}" for word in settings.command[1:] if case.checkout],
        "list_arguments": [f"list_named_files {shell.expand_all(settings.command[1:])}"],
        "exec_bare_program": [f'exec "$@" {shell.expand_all(settings.launched)}{stdin}'],
    }


def inherited_variables(settings: Settings) -> set[str]:
    """The variables that the case takes from the machine."""
    words = [*settings.command, *settings.inputs, *settings.environment.values(), settings.stdin, settings.workdir]
    names = {name for word in filter(None, words) for name in shell.variables(word)}
    names.update(asked_variables("\n".join(settings.scripts.values())))
    if settings.build:
        names |= _BUILD_VARIABLES | set(re.findall(r"\$\{?([A-Z]\w*)", settings.build)) - {"OLDPWD", "PWD", "RANDOM"}
    return names


def mirror_path(path: str) -> str:
    """Where the machine keeps its copy of an entry of `files`. Entries of different cases may share a base name."""
    return f"{digest_of(path)[:12]}/{PurePath(path).name}"


def _seconds(seconds: float | None) -> str:
    return f"{seconds:.3f}" if seconds else ""


def _start(case: PlannedCase) -> str:
    """Where a case starts in its work folder."""
    folder = case.checkout.folder if case.checkout else "."
    return '"$pp_work"' if folder == "." else f'"$pp_work"/{shell.quote(folder)}'


def _copy_files(case: PlannedCase, archives: Sequence[str]) -> Iterator[str]:
    if case.contents:
        yield 'rm -rf "$pp_work" && mkdir "$pp_work" || return'
        yield from (f'tar -xof "$pp_scratch_dir"/archives/{name} -C "$pp_work" || return' for name in archives)
        yield f"mkdir -p {_start(case)} || return"
    for path in copied_files(case.settings, case.checkout) if case.contents else ():
        source = f'"$pp_scratch_dir"/files/{shell.quote(mirror_path(path))}'
        yield f"rm -rf {_start(case)}/{shell.quote(PurePath(path).name)} && cp -Rp {source} {_start(case)} || return"


def _requirements(words: Iterable[str]) -> list[str]:
    names = dict.fromkeys(name for word in words for name in shell.variables(word))
    return [f"require_variable {name}" for name in names]


def _using(words: Iterable[str | None], command: str) -> list[str]:
    given = [word for word in words if word]
    return [*_requirements(given), command.format(shell.expand_all(given))] if given else []


def _exports(environment: dict[str, str], *, checked: bool = True) -> Iterator[str]:
    """A variable is set after those it names, so that their order in the file doesn't count."""
    needs = {name: set(shell.variables(word)) & environment.keys() - {name} for name, word in environment.items()}
    try:
        order = list(TopologicalSorter(needs).static_order())
    except CycleError:
        order = sorted(environment)
    for name in order:
        entries, own = environment[name].split(":"), f"${{{name}}}"
        if own in entries and len(entries) > 1:
            # A search path that is unset must leave no empty entry, which would mean the current folder.
            place = entries.index(own)
            head, tail = ":".join(entries[:place]), ":".join(entries[place + 1 :])
            if place:
                value = f'{shell.expand(head)}"${{{name}:+:${name}}}"' + (shell.expand(f":{tail}") if tail else "")
            else:
                value = f'"${{{name}:+${name}:}}"{shell.expand(tail)}'
            yield from _requirements([head, tail] * checked)
        else:
            value = shell.expand(environment[name])
            yield from _requirements([environment[name]] * checked)
        yield f"export {name}={value}"
