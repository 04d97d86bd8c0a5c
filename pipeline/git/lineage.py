"""The commits that lead from one revision to another."""

from pathlib import Path
from typing import NamedTuple

from pipeline.errors import UsageError
from pipeline.git.repository import Repository, git, rows


class Commit(NamedTuple):
    name: str
    subject: str
    is_merge: bool


def line_of_commits(folder: Path, good: str, bad: str) -> list[Commit]:
    """From `good` to `bad`, along first parents. If `good` is on a side branch, its merge comes right after it."""
    repository = Repository(folder)
    first, last = repository.commit(good), repository.commit(bad)

    def log(*arguments: str) -> list[Commit]:
        listing = git(repository.root, "log", "-z", "--no-show-signature", "--format=%H%n%P%n%s", *arguments, "--")
        fields = (row.split("\n", 2) for row in rows(listing))
        return [Commit(name, subject, " " in parents) for name, parents, subject in fields]

    if not (descendants := set(log("--ancestry-path", f"{first}..{last}"))):
        problem = "is the same commit as" if first == last else "is not an ancestor of"
        raise UsageError(f"--good {good} {problem} --bad {bad}.", "Name an older commit of the same branch as --good.")
    line = log("--first-parent", "--reverse", f"{first}..{last}")
    return [*log("-1", first), *(commit for commit in line if commit in descendants)]
