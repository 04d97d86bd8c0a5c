"""A case as shell: the settings and command lines that the job's scripts work from."""

import re
from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import PurePath

from pipeline import shell
from pipeline.experiment.case import Settings
from pipeline.profilers.py_spy import bundled_executable
from pipeline.profilers.registry import PROFILERS
from pipeline.store.record import PlannedCase, digest_of

_BUILD_VARIABLES = {"CC", "CFLAGS", "CPPFLAGS", "CXX", "CXXFLAGS", "FC", "FFLAGS", "LDFLAGS", "RUSTFLAGS"}


def case_script(case: PlannedCase, folder: str, profilers: list[str], stamp: str = "") -> str:
    """`folder` is the experiment's own. With several profilers the script serves only to probe them."""
    settings = case.settings
    stop_after = settings.timeout if settings.duration is None else settings.delay + settings.duration
    values = {
        "profiler": " ".join(profilers),
        "init": settings.init,
        "build": settings.build,
        "before": settings.before,
        "after": settings.after,
        "delay": _seconds(settings.delay),
        "timeout": _seconds(settings.timeout),
        "stop_after": _seconds(stop_after),
        "stop_reason": "timeout" if settings.duration is None else "duration",
        "exit_codes": " ".join(map(str, settings.exit_codes)),
        "has_files": "yes" if case.contents else "",
        "stamp": stamp,
    }
    if settings.machine == "local" and "py-spy" in profilers:
        values["bundled_py_spy"] = str(bundled_executable() or "")
    declared = [*filter(None, [settings.stdin]), *settings.inputs]
    stdin = f" <{shell.expand(settings.stdin)}" if settings.stdin else ""
    functions: dict[str, Iterable[str]] = {
        "copy_files": _copy_files(case),
        "enter_base": [f"cd {_base(case, folder)}"],
        "enter_workdir": _using([settings.workdir], "cd -- {}"),
        "print_scratch": _using([settings.scratch], "pp_say {}"),
        "list_symbol_folders": _using(settings.symbols, "list_paths {}"),
        "set_environment": _exports(settings.environment),
        "require_variables": _requirements([*settings.command, *declared, *settings.profiler_args]),
        "list_program": [f"find_program {shell.expand(settings.command[0])}"],
        "list_declared": [f"list_paths {shell.expand_all(declared)}"],
        "list_arguments": [f"list_named_files {shell.expand_all(settings.command[1:])}"],
        "exec_program": [f"exec {shell.expand_all(settings.command)}{stdin}"],
    }
    if len(profilers) == 1:
        functions |= {name: [line] for name, line in PROFILERS[profilers[0]].commands(settings).items()}
    return "".join(
        [
            *(f"pp_{name}={shell.quote(value)}\n" for name, value in values.items()),
            f'pp_work="$pp_site"/work/{case.work or "none"}\n',
            *(shell.function(name, lines) for name, lines in functions.items()),
        ]
    )


def inherited_variables(settings: Settings) -> set[str]:
    """The variables that the case takes from the machine."""
    words = [*settings.command, *settings.inputs, *settings.environment.values(), settings.stdin, settings.workdir]
    names = {name for word in filter(None, words) for name in shell.variables(word)}
    if settings.build:
        names |= _BUILD_VARIABLES | set(re.findall(r"\$\{?([A-Z]\w*)", settings.build)) - {"OLDPWD", "PWD", "RANDOM"}
    return names


def mirror_path(path: str) -> str:
    """Where the machine keeps its copy of an entry of `files`. Entries of different cases may share a base name."""
    return f"{digest_of(path)[:12]}/{PurePath(path).name}"


def _seconds(seconds: float | None) -> str:
    return f"{seconds:.3f}" if seconds else ""


def _base(case: PlannedCase, folder: str) -> str:
    if case.contents:
        return '"$pp_work"'
    return shell.quote(folder) if case.settings.machine == "local" else '"$HOME"'


def _copy_files(case: PlannedCase) -> Iterator[str]:
    if case.contents:
        sources = " ".join(f'"$pp_site"/files/{shell.quote(mirror_path(path))}' for path in case.settings.files)
        yield f'rm -rf "$pp_work" && mkdir "$pp_work" && cp -Rp {sources} "$pp_work"'


def _requirements(words: Iterable[str]) -> list[str]:
    names = dict.fromkeys(name for word in words for name in shell.variables(word))
    return [f"require_variable {name}" for name in names]


def _using(words: Iterable[str | None], command: str) -> list[str]:
    given = [word for word in words if word]
    return [*_requirements(given), command.format(shell.expand_all(given))] if given else []


def _exports(environment: dict[str, str]) -> Iterator[str]:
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
            yield from _requirements([head, tail])
        else:
            value = shell.expand(environment[name])
            yield from _requirements([environment[name]])
        yield f"export {name}={value}"
