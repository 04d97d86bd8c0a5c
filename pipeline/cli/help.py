"""What `--help` lists."""

from collections.abc import Iterator

from invoke.parser.argument import Argument

from pipeline.cli.command import PerfplanTask

CORE_OPTIONS = [
    ("-h, --help", "Show this help, or a task's."),
    ("-V, --version", "Show the version."),
    ("--dry", "For `run`, `record` and the steps: print the plan, and do nothing."),
    ("--print-completion-script SHELL", "Print the script that completes commands in bash, zsh or fish."),
]
"""Invoke's other options are about shell commands that it runs itself, and no task has it run any."""

_VALUES = {
    "results": "DIR",
    "ssh-config": "FILE",
    "only": "AXIS=VALUE",
    "set": "KEY=VALUE",
    "fail-above": "SHARE",
    "output": "PATH",
    "from": "COMMAND",
    **dict.fromkeys(["against", "good", "bad", "base"], "REV"),
}


def usage(task: PerfplanTask) -> str:
    line = " ".join([task.name, *map(str.upper, task.positional)]) + "..." * ("also" in task.iterable)
    return f"Usage: perfplan {line} [OPTIONS]{' -- COMMAND...' * task.takes_command}"


def rows(arguments: list[Argument]) -> Iterator[tuple[str, str]]:
    for argument in sorted(arguments, key=lambda one: "" if one.positional else one.names[0]):
        name = argument.names[0]
        if argument.positional:
            yield name.upper(), argument.help or ""
        elif name != "also":
            yield f"--{name}" + f" {_VALUES.get(name, name.upper())}" * argument.takes_value, argument.help or ""
