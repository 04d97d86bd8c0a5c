"""Makes an Invoke task of a function, and is the one place where errors become messages and exit statuses."""

import gc
import inspect
import sys
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from invoke.collection import Collection
from invoke.context import Context
from invoke.exceptions import Exit
from invoke.parser.argument import Argument
from invoke.tasks import Task

from pipeline.cli.streams import guard_streams, report_lost_output
from pipeline.errors import PerfplanError

if TYPE_CHECKING:
    from pipeline.work.session import Session

ns = Collection()

_OPTIONS: dict[str, tuple[object, str]] = {
    "json": (False, "Print one JSON document, and all else on standard error."),
    "results": ("", "Keep results in this folder, in place of the usual `results`."),
    "ssh_config": ("", "Use this SSH config file in place of your own."),
    "only": ([], "Pick cases by AXIS=VALUE. May be repeated."),
    "set": ([], "Override a key with KEY=VALUE, as in knobs.call-graph=fp. May be repeated."),
    "fresh": (False, "Start the next result, even if the latest is unfinished."),
    "reuse": (False, "Start the next result, with the finished runs that are unchanged."),
    "assume_unchanged": (False, "Keep the earlier runs although files, packages, variables or the machine changed."),
    "detach": (False, "Return once the job is under way."),
    "fail_fast": (False, "Stop at the first run that fails."),
    "redo": (False, "Do the step again, even where it is done."),
    "scripts": (False, "Also print all the shell that would run."),
    "bundle": (False, "Also write an archive for support: versions, drivers, logs. No secrets."),
    "follow": (False, "Keep printing until the job ends."),
    "fail_above": (None, "Exit 3 if a case is slower by more than this, such as 5%, and beyond its noise."),
    "against": (None, "Measure this revision and the working tree, with the revision as the baseline."),
    "good": (None, "A revision that is still fast."),
    "bad": (None, "A later one that is slower."),
    "kind": (None, "Which bytes of a profile of memory: peak, allocated or leaked."),
    "metric": (None, "What to compare: elapsed, cpu_time, peak_memory or the program's metrics, with commas between."),
    "higher_is_better": (False, "The metric is a rate, and not a cost."),
    "markdown": (False, "Print Markdown, for a pull request's comment."),
    "github": (False, "Also print GitHub annotations."),
    "base": (None, "The branch or commit that the change goes into."),
    "from_": (None, "A command line of vtune, amplxe-cl, perf or py-spy to start from."),
    "format": ("", "What to write: folded, speedscope, pprof, trace or csv."),
    "output": ("", "The file or folder to write to, or - for standard output."),
    "tree": (False, "Print the call tree."),
    "callers": (None, "Print who calls this function. A piece of its name will do."),
    "source": (None, "Print this function's source and hot instructions, with the share of each line."),
    "lines": (False, "Print the hottest source lines."),
    "top": (None, "How many functions or lines to print. The default is 20."),
    "above": (None, "The least share of a branch under --tree and --callers. The default is 1%."),
    "run": (None, "Only this run, such as 001-2, in place of the mean of each case."),
    "thread": (None, "Only the threads of this name or id."),
    "rank": (None, "Only this MPI rank."),
    "region": (None, "Only the samples inside the region of this name."),
    "also": ([], "A further path. The command perfplan takes them without this option."),
}

Body = Callable[..., int]


class PerfplanTask(Task[Any]):
    takes_command = False

    def split(self, words: list[str]) -> tuple[list[str], list[str], list[str]]:
        """Its paths, its options, and its command, which begins behind `--` or at the first word that is no option."""
        valued = {f"--{argument.names[0]}" for argument in self.get_arguments(True) if argument.takes_value}
        paths: list[str] = []
        options: list[str] = []
        for word in (rest := iter(words)):
            if self.takes_command and (word == "--" or not word.startswith("-")):
                return paths, options, [*[word] * (word != "--"), *rest]
            if word in valued:
                options += [word, *islice(rest, 1)]
            else:
                (options if word.startswith("-") else paths).append(word)
        return paths, options, []

    def get_arguments(self, ignore_unknown_help: bool | None = None) -> list[Argument]:
        """Invoke uses up the help texts, so a second call would find none."""
        helps = dict(self.help)
        arguments = super().get_arguments(ignore_unknown_help)
        self.help = helps
        return arguments


def command(*options: str, dry: Body | None = None, paths: dict[str, str] | None = None) -> Callable[[Body], Body]:
    """The function gets a session, a console, and those options that it names, or all as `**options`.

    It returns the exit status. A task that takes no experiment gives the names and help of its `paths`.
    The first is the session's. A function that names `words` gets the command that follows the options.
    """
    positional = {"path": "The experiment file."} if paths is None else paths
    common = ["results", "set", "ssh_config", "json", "also"] if paths is None else ["results"] * bool(paths) + ["json"]

    def register(body: Body) -> Body:
        task_name = body.__name__.removesuffix("_")
        names = [*options, *common]

        def task(context: Context, *words: str, **given: Any) -> None:
            guard_streams()
            given |= dict(zip(positional, words, strict=False))
            path = given[next(iter(positional))] if positional else "."
            if path in ("--help", "-h"):
                from pipeline.cli.program import program

                program().run([sys.argv[0], "--help", task_name])
            if made.takes_command:
                # Invoke joins the words behind the dashes with spaces, which would lose their bounds.
                given["words"] = made.split(sys.argv[sys.argv.index(task_name) + 1 :])[2]
            # Invoke turns this off, and every start would compile our modules again.
            sys.dont_write_bytecode = bool(sys.flags.dont_write_bytecode)
            # Importing makes many objects and no garbage. Looking for it so often costs a tenth of a short command.
            gc.set_threshold(100_000, 20, 100)
            chosen = dry if dry and context.config.run.dry else body
            further = [] if "also" in inspect.signature(chosen).parameters else given.get("also") or []
            if status := _perform(chosen, [path, *further], given):
                raise Exit(code=status)

        parameter = inspect.Parameter
        task.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
            [
                *(parameter(name, parameter.POSITIONAL_OR_KEYWORD) for name in ("context", *positional)),
                *(parameter(name, parameter.KEYWORD_ONLY, default=_OPTIONS[name][0]) for name in names),
            ]
        )
        task.__name__, task.__doc__ = task_name, body.__doc__
        helps = positional | {name: _OPTIONS[name][1] for name in names}
        lists = [name for name in names if _OPTIONS[name][0] == []]
        made = PerfplanTask(task, help=helps, iterable=lists, auto_shortflags=False)
        made.takes_command = "words" in inspect.signature(body).parameters
        ns.add_task(made)
        return body

    return register


def _perform(body: Body, paths: list[str], options: dict[str, Any]) -> int:
    from pipeline.cli.console import Console

    console = Console(as_json=bool(options.get("json")))
    wanted = inspect.signature(body).parameters
    own = {name: value for name, value in options.items() if name in wanted or "options" in wanted}
    worst = 0
    for path in paths:
        session = _session(path, options, console)
        answered, status = len(console.documents), 0
        try:
            with session.resources:
                status = body(session, console, **own)
        except PerfplanError as error:
            session.errors.append(error)
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            session.errors.append(PerfplanError(f"{where}{error.strerror or error}"))
        except KeyboardInterrupt:
            status = 130
        for message in dict.fromkeys(map(str, session.errors)):
            console.error(message)
        if len(console.documents) == answered:
            errors = list(map(str, session.errors))
            console.documents.append({"status": "interrupted" if status == 130 else "failed", "errors": errors})
        worst = max(worst, status, *(error.exit_status for error in session.errors))
        if status == 130:
            break
    console.finish()
    return max(worst, report_lost_output())


def _session(path: str, options: dict[str, Any], progress: Any) -> "Session":
    from pipeline.work.session import Request, Session

    names = "fresh", "reuse", "assume_unchanged", "redo", "fail_fast", "detach"
    switches: dict[str, Any] = {name: bool(options.get(name)) for name in names}
    request = Request(
        path=Path(path),
        results=Path(options["results"]) if options.get("results") else None,
        ssh_config=Path(options["ssh_config"]) if options.get("ssh_config") else None,
        only=tuple(options.get("only") or ()),
        overrides=tuple(options.get("set") or ()),
        **switches,
    )
    return Session(request, progress)
