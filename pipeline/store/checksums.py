"""An attempt's SHA256SUMS, as `sha256sum` writes and checks it."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

_LIST = "SHA256SUMS"


def split_listed(line: str) -> tuple[str, str]:
    """A digest and a name. A leading backslash says that the backslashes in the name are doubled."""
    mark, _, name = line.removesuffix("\n").partition("  ")
    if mark.startswith("\\"):
        mark, name = mark[1:], name.replace("\\\\", "\\")
    return mark, name.removeprefix("./")


def digest(file: Path) -> str:
    with file.open("rb") as contents:
        return hashlib.file_digest(contents, "sha256").hexdigest()


def damaged_files(folder: Path, *, raw_is_optional: bool = True) -> list[str]:
    """A result that came through git has no raw data, and may lack logs and outputs. It is whole."""
    listed = list(map(split_listed, _lines(folder)))
    if raw_is_optional and not (folder / "raw").is_dir():
        listed = [(known, name) for known, name in listed if "raw" not in name.split("/")]
        optional = {name for _, name in listed if name.endswith(".log") or name.startswith("outputs/")}
        listed = [(known, name) for known, name in listed if name not in optional or (folder / name).exists()]
    damaged = [name for known, name in listed if not (folder / name).is_file() or digest(folder / name) != known]
    return damaged if _lines(folder) else [_LIST]


def differs(file: Path) -> bool:
    """Whether a file at the top of an attempt is listed with another checksum."""
    return any(name == file.name and known != digest(file) for known, name in map(split_listed, _lines(file.parent)))


def add(folder: Path, names: Iterable[str], removed: Iterable[str] = ()) -> None:
    """Lists the checksums of files that the controller has made, and no longer those that it has removed."""
    fresh = {name: f"{digest(folder / name)}  ./{name}" for name in names}
    outdated = {*fresh, *removed}
    lines = [*(line for line in _lines(folder) if split_listed(line)[1] not in outdated), *fresh.values(), ""]
    (draft := folder / f"{_LIST}.new").write_text("\n".join(lines), "utf-8", "surrogateescape", newline="\n")
    draft.replace(folder / _LIST)


def start_over(folder: Path, names: Iterable[str]) -> None:
    (folder / _LIST).unlink(missing_ok=True)
    add(folder, names)


def _lines(folder: Path) -> list[str]:
    text = (folder / _LIST).read_text("utf-8", "surrogateescape") if (folder / _LIST).exists() else ""
    return [line for line in text.replace("\0", "?").split("\n") if line]
