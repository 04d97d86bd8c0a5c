"""Single values as people type them: times, sizes, names and patterns."""

import re
import warnings
from pathlib import PurePath


class Invalid(ValueError):
    """A bad value, with what to write instead."""

    def __init__(self, message: str, fix: str) -> None:
        super().__init__(message)
        self.message, self.fix = message, fix


MAX_RUNS = 250_000
SHELL_NAME = r"[A-Za-z_][A-Za-z0-9_]*"

_NUMBER = r"(?:[0-9]{1,15}(?:\.[0-9]*)?|\.[0-9]+)"
_TIME = re.compile(
    rf"(?:({_NUMBER}) ?h ?)?(?:({_NUMBER}) ?m(?:in)? ?)?(?:({_NUMBER}) ?s(?:ec)? ?)?(?:({_NUMBER}) ?ms)?"
)
_CLASSES = {"alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct", "space", "upper"}
_CLASSES |= {"word", "xdigit"}
_BYTES = {"b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in [("", 1000), ("b", 1000), ("ib", 1024)]
}


def seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = value.strip().lower()
    if re.fullmatch(_NUMBER, text):
        return float(text)
    if pair := re.fullmatch(r"([0-9]{1,9}):([0-5][0-9])", text):
        large, small = map(int, pair.groups())
        raise Invalid(f'"{value}" could be minutes or hours', f"Write {large}m{small}s or {large}h{small}m.")
    match = re.fullmatch(r"([0-9]{1,9}):([0-5][0-9]):([0-5][0-9])()", text) or _TIME.fullmatch(text)
    if not text or not match:
        raise Invalid(f'"{value}" is not a time', "Write it like 30, 30s, 500ms, 2m, 1h30m or 1:30:00.")
    hours, minutes, whole, milliseconds = (float(part or 0) for part in match.groups())
    return hours * 3600 + minutes * 60 + whole + milliseconds / 1000


def size_in_bytes(value: object) -> object:
    """Text without a unit is megabytes. A number is already bytes, as in a stored case."""
    if not isinstance(value, str):
        return value
    match = re.fullmatch(rf"({_NUMBER}) ?([a-z]*)", value.strip().lower())
    if not match or not (unit := _BYTES.get(match[2] or "mb")):
        raise Invalid(f'"{value}" is not a size', "Write it like 500MB or 2GB. A bare number is MB.")
    return round(float(match[1]) * unit)


def machine_name(text: str) -> str:
    if text.lower() == "local":
        return "local"
    match = re.fullmatch(r"(?:\w[\w.@-]*@)?(?:\w[\w.+-]*|\[[0-9a-fA-F:.]+\])(?::([0-9]{1,5}))?", text)
    if not match or not 0 < int(match[1] or 22) < 65536:
        raise Invalid(f'"{text}" is not a machine', "Write local, or [user@]name[:port], such as me@bench1:2222.")
    return text


def variable_name(text: str) -> str:
    if not re.fullmatch(SHELL_NAME, text):
        raise Invalid(f'"{text}" is not a variable name', "Use letters, digits and _, and start with a letter or _.")
    return text


def pattern(text: str, fix: str = r"Put a \ before each of ( ) [ * + ? that stands for itself.") -> str:
    _count_groups(text, fix)
    return text


def _count_groups(text: str, fix: str) -> int:
    # The search knows classes such as [[:digit:]]. Python reads them as plain sets, and warns of that.
    for name in set(re.findall(r"\[:\^?([\w &./=-]*):\]", text)) - _CLASSES:
        raise Invalid(f"[:{name}:] is no class of characters", f"Choose from: {', '.join(sorted(_CLASSES))}.")
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(text).groups
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        raise Invalid(f"this is not a regular expression: {error}", fix) from None


def one_group_pattern(text: str) -> str:
    fix = r"Put the figure in one pair of parentheses, as in 'time: (\S+)', and write other groups as (?:...)."
    if (groups := _count_groups(text, fix)) != 1:
        raise Invalid(f"the pattern has {groups} groups, and needs exactly one", fix)
    return text


def one_line(text: str) -> str:
    if "\n" in text:
        raise Invalid("the path has a line break", "Write one path, or a list of them.")
    return text


def distinct_base_names(paths: tuple[str, ...]) -> tuple[str, ...]:
    seen: dict[str, str] = {}
    for path in paths:
        if (name := PurePath(path).name) in seen:
            raise Invalid(
                f'{seen[name]} and {path} would both be copied as "{name}"',
                "Rename one, or list a folder that holds both.",
            )
        seen[name] = path
    return paths


def target_name(text: str) -> str:
    if text.lower() == "host":
        return "host"
    if match := re.fullmatch(r"(mic-native|mic-host-launch):(?:mic)?([0-9]{1,3})", text.lower()):
        return f"{match[1]}:{int(match[2])}"
    card = next(iter(re.findall(r"[0-9]+", text)), "0")
    fix = f"Write mic-native:{card} to run on card {card}, or mic-host-launch:{card} to start on the host."
    if "mic" not in text.lower() and not text.isdigit():
        fix = "Write host, mic-native:N or mic-host-launch:N. Another computer goes under `machine`."
    raise Invalid(f'"{text}" is not a target', fix)


def rank_range(text: str) -> str:
    text = text.lower().replace(" ", "")
    if not re.fullmatch(r"all|[0-9]{1,7}(-[0-9]{1,7})?(,[0-9]{1,7}(-[0-9]{1,7})?)*", text):
        raise Invalid(f'"{text}" names no ranks', "Write all, or numbers and ranges such as [0, 4-7].")
    return text


def slurm_time(value: object) -> object:
    if isinstance(value, str) and value.isdigit():
        raise Invalid(f'"{value}" is seconds here and minutes to Slurm', f"Write {value}m or {value}s.")
    if isinstance(value, str) and (days := re.fullmatch(r"([0-9]{1,4})-([0-9]+):([0-9]+):([0-9]+)", value)):
        return sum(int(part) * unit for part, unit in zip(days.groups(), (86400, 3600, 60, 1), strict=True))
    return seconds(value)


def sysctl_name(text: str) -> str:
    if not re.fullmatch(r"[a-z]+(\.[\w/-]+)+", text, re.ASCII):
        raise Invalid(f'"{text}" is not a kernel setting', "Write its whole name, such as kernel.perf_event_paranoid.")
    return text


def share(value: object) -> object:
    if not isinstance(value, str):
        return value
    if not (percent := re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]+)?) ?%", value.strip())):
        raise Invalid(f'"{value}" is not a percentage', "Write it with its sign, such as 5% or 0.5%.")
    return float(percent[1]) / 100


def one_or_more(value: object) -> object:
    """Format 1 stored one value, or null, where there is now a list."""
    return () if value is None else (value,) if isinstance(value, str) else value


def auto_or_count(value: object) -> object:
    if isinstance(value, str) and value.lower() == "auto":
        return {}
    if isinstance(value, str) and not (value.isascii() and value.strip().isdigit() and int(value[:20])):
        raise Invalid(
            f'"{value}" is not allowed here', "Write a whole number of 1 or more, auto, or {min: 5, max: 40}."
        )
    return value
