"""The mistakes that lie between keys."""

from collections.abc import Iterator

from pipeline.errors import suggest
from pipeline.experiment.case import Objection, Settings
from pipeline.experiment.launchers import is_installed, names_hosts, split_launch, starts_launcher
from pipeline.experiment.sections import BUILT_IN_METRICS, AutoRepeat
from pipeline.shell import join


def conflicts(settings: Settings) -> Iterator[Objection]:
    if "command" in settings.model_fields_set and not settings.attach and not any(settings.command[:1]):
        yield Objection(("command",), "there is no program to run", "Write it with its arguments, such as ./app 100.")
    if settings.slurm or settings.starts_mpi:
        yield from _of_clusters(settings)
    for metric in (name for name in settings.compare.metric if not settings.may_give(name)):
        fix = suggest(metric, [*settings.metrics, *BUILT_IN_METRICS])
        yield Objection(("compare", "metric"), f'"{metric}" is not in metrics', fix)
    if isinstance(settings.repeat, AutoRepeat) and settings.repeat.min > settings.repeat.max:
        yield Objection(("repeat",), f"min is more than max, which is {settings.repeat.max}", "Raise max.")
    if settings.attach and settings.command:
        yield Objection(("attach",), "there is a command too", "Keep one: `command` starts a program.", at_key=True)
    if settings.attach and not settings.duration:
        yield Objection(("attach",), "nothing would end this collection", "Add a duration, such as `duration: 30s`.")
    if settings.attach and settings.expect:
        yield Objection(("expect",), "`attach` does not see the program's output", "Remove it.", at_key=True)
    if settings.runs_on_card and settings.outputs:
        fix = "Have the program print its figures, and read them with a pattern in `metrics`."
        yield Objection(("target",), "`outputs` and the files of `metrics` can't be fetched from a card", fix)
    yield from _of_the_window(settings)
    if settings.runs_on_card and _launches_from_host(settings):
        yield Objection(
            ("command",),
            f"under {settings.target} the command runs on the card, but this one belongs on the host",
            f"Write the card's own program, since the profiler logs in, or `target: mic-host-launch:{settings.card}`.",
        )
    if settings.timeout is not None and settings.timeout <= (end := settings.delay + (settings.duration or 0)):
        yield Objection(
            ("timeout",),
            f"{settings.timeout:g} s is not longer than delay and duration together ({end:g} s)",
            "Raise timeout: it counts from launch, and ends the run as a failure.",
        )


def _of_the_window(settings: Settings) -> Iterator[Objection]:
    for key in (key for key in ("region", "load") if getattr(settings, key)):
        if settings.attach:
            yield Objection((key,), "this needs a program that perfplan starts", "Write `command`.", at_key=True)
        if settings.delay:
            yield Objection(("delay",), f"`{key}` says when to measure", "Remove `delay`.", at_key=True)
    if settings.load and settings.duration:
        fix = "Remove it, and let the load's command end by itself. `timeout` sets a limit."
        yield Objection(("duration",), "the load's end stops the server", fix, at_key=True)


def _runs_tool(settings: Settings, *names: str) -> bool:
    return settings.program_name in names and is_installed(settings.command[0])


def _launches_from_host(settings: Settings) -> bool:
    launch = settings.mpi.args if settings.mpi else settings.command if starts_launcher(settings.command) else ()
    return names_hosts(launch) or _runs_tool(settings, "ssh", "micnativeloadex")


def _of_clusters(settings: Settings) -> Iterator[Objection]:
    if starts_launcher(settings.command) and (settings.mpi or (settings.card is None and settings.profiler != "none")):
        launcher, ranks, args, program = split_launch(settings.command)
        keys = {"ranks": ranks, "launcher": launcher, "args": join(args)}
        lines = [f"command: {join(program)}", "mpi:", *(f"  {key}: {text}" for key, text in keys.items() if text)]
        outer = settings.program_name
        message = f"a profiler outside {outer} can't tell the ranks apart, or follow them to other nodes"
        yield Objection(("command",), message, "\n    ".join(["Write:", *lines]))
    if settings.mpi and settings.attach:
        yield Objection(("attach",), "`mpi` starts a program", "Remove one of the two.", at_key=True)
    if settings.mpi and settings.mpi.profiled == []:
        yield Objection(("mpi", "profile"), f"there are only {settings.mpi.ranks} rank(s)", "Ranks count from 0.")
    options = settings.slurm.options if settings.slurm else ()
    if any(option.startswith(("-M", "--cluster=", "--clusters")) for option in options):
        fix = "Make `machine` a login node of that cluster."
        yield Objection(("slurm", "options"), "a job on another cluster can't be followed", fix)
    if settings.slurm and settings.setup.sysctl and not settings.slurm.exclusive:
        yield Objection(("setup", "sysctl"), "others would share the node", "Set `slurm.exclusive`.", at_key=True)
    if settings.slurm and (settings.setup.driver, settings.setup.restart_mpss) != ("never", "never"):
        message = "under Slurm this would act on the login node"
        yield Objection(("setup",), message, "Remove it, and ask the cluster's administrators.", at_key=True)
