"""Advice on kernel settings. Many users have no sudo, so it also gives the line for an administrator."""

from pipeline.profilers.messages.message import Message

MESSAGES = (
    Message(
        "setup[.]sysctl: ([^ ]+) could not be set",
        "`setup` failed.",
        "Allow `sudo sysctl` without a password, or remove {0} from `setup.sysctl`.",
    ),
)


def sysctl_template(name: str, value: object) -> str:
    """For the fix of a `Message`, in which braces are doubled."""
    entry = "`setup: {{sysctl: {{" + f"{name}: {value}" + "}}}}`"
    return f"{entry} (or have an administrator run `sysctl -w {name}={value}`)"


def sysctl_advice(name: str, value: object) -> str:
    return sysctl_template(name, value).format()
