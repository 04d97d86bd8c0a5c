"""The source and the instructions that a result keeps: one file for each version of a text, whichever runs use it."""

import gzip
import json
import shutil
import threading
import zlib
from collections.abc import Iterable

from pipeline.profile.source import Code, Rows
from pipeline.store.record import Attempt
from pipeline.store.result import Result, write_file

_WHY_ABSENT = {
    "changed": "The file changed after the build or the run's start, so it may not be the measured code.",
    "missing": "The machine did not have the file. `symbols` names further folders to search.",
    "ambiguous": "Several different files have this name.",
}
_DIFFERS = "The runs had different versions of the file. Choose one run."
_writing = threading.Lock()


def is_version(word: str) -> bool:
    return word not in _WHY_ABSENT


class Texts:
    def __init__(self, result: Result) -> None:
        self._result = result
        self._known: dict[str, dict[int, str]] = {}

    def rows(self, version: str) -> Rows:
        """A text that is lost or damaged spoils no measurement, so it only counts as not captured."""
        if version not in self._known:
            try:
                self._known[version] = dict(json.loads(gzip.decompress(self._result.text_file(version).read_bytes())))
            except (OSError, ValueError, TypeError, EOFError, zlib.error):
                self._known[version] = {}
        return self._known[version]

    def add(self, version: str, rows: Rows) -> None:
        """What any run has masked stays masked."""
        if all(self.rows(version).get(number) == row for number, row in rows.items()):
            return
        with _writing:
            # The runs of another machine may have added to it.
            del self._known[version]
            old = self.rows(version)
            new = {**old, **{number: _with_stars(row, old.get(number, row)) for number, row in rows.items()}}
            if new != old:
                (file := self._result.text_file(version)).parent.mkdir(exist_ok=True)
                write_file(file, gzip.compress(json.dumps(sorted(new.items())).encode(), 6, mtime=0))
                self._known[version] = new

    def code_of(self, attempts: Iterable[Attempt]) -> Code:
        versions: dict[str, set[str]] = {}
        for attempt in attempts:
            if not self._result.case(attempt.run.case).settings.show_source:
                return Code(why_not="`show-source: false` leaves the text out.")
            for name, version in self._result.attempts[attempt].texts.items():
                versions.setdefault(name, set()).add(version)
        texts, absent = {}, {}
        for name, (version, *others) in versions.items():
            if others or not is_version(version):
                absent[name] = _DIFFERS if others else _WHY_ABSENT[version]
            else:
                texts[name] = self.rows(version)
        return Code(texts, absent, "Only the text of hot functions is kept.") if versions else Code()

    def drop_unwanted(self) -> None:
        """Removes what only cases with `show-source: false` have."""
        result, wanted = self._result, set()
        for attempt, record in result.attempts.items():
            if result.case(attempt.run.case).settings.show_source:
                wanted |= set(map(result.text_file, record.texts.values()))
        for file in set(result.texts_folder.glob("*")) - wanted:
            file.unlink()
        if not wanted:
            shutil.rmtree(result.texts_folder, ignore_errors=True)


def _with_stars(row: str, other: str) -> str:
    return "".join("*" if other[at : at + 1] == "*" else letter for at, letter in enumerate(row))
