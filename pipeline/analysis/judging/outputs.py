"""The files of `outputs` that the job kept with an attempt, and why it kept none."""

import hashlib
from pathlib import Path

from pipeline import shell
from pipeline.experiment.case import Settings
from pipeline.experiment.sections import Metric
from pipeline.profile.findings import Finding
from pipeline.protocol import Answer
from pipeline.store.facts import output_key, read_log
from pipeline.store.summary import RunSummary

# outputs.sh hashes this much of a file's end.
_TAIL = 4096
_CODE = "missing-output"


class Output:
    """One entry of `outputs`, in one attempt."""

    def __init__(self, folder: Path, entry: str) -> None:
        self._folder, self._key, self.entry = folder, output_key(entry), shell.unescape(entry)
        self._facts = Answer.parse(read_log(folder, "facts"))
        self.names = [name for name in self._noted("output") if (folder / "outputs" / name).is_file()]

    def _noted(self, key: str) -> list[str]:
        values = (value.partition(" ") for value in self._facts.all(key))
        return sorted({rest for entry, _, rest in values if entry == self._key})

    def trouble(self) -> tuple[str, str] | None:
        """Why a file is missing, and what to do."""
        if large := self._noted("output-large"):
            return f"{_some(large)} would take the run's outputs past `data-limit`", "Raise it, or list less."
        if failed := self._noted("output-failed"):
            return f"{_some(failed)} could not be copied", "See why with `logs`."
        if self.names:
            return None
        if self._noted("output-old"):
            return f"the run did not write {self.entry}, which is older", "Have each run write it."
        return f"the run wrote no {self.entry}", "The path starts in the folder that the program starts in."

    def earlier_bytes(self, file: Path) -> int:
        """How much of a file that the run appended lines to was there before."""
        for size, digest in ((int(words[0]), words[1]) for words in map(str.split, self._noted("output-tail"))):
            with file.open("rb") as contents:
                contents.seek(start := max(0, size - _TAIL))
                tail = contents.read(size - start)
                if tail.endswith(b"\n") and contents.read(1) and hashlib.sha256(tail).hexdigest() == digest:
                    return size
        return 0


def summarize_outputs(summary: RunSummary, folder: Path, settings: Settings) -> None:
    outputs = {entry: Output(folder, entry) for entry in settings.outputs}
    summary.outputs = sorted({name for output in outputs.values() for name in output.names})
    # A failure explains the missing files, and a metric tells of its own.
    told = {metric.file for metric in settings.metrics.values() if isinstance(metric, Metric)}
    for entry, output in outputs.items() if summary.status != "failed" else ():
        if (trouble := output.trouble()) and (entry not in told or output.names):
            summary.findings.append(Finding(_CODE, f"An output is not kept: {trouble[0]}.", trouble[1]))


def _some(names: list[str]) -> str:
    return names[0] + f" and {len(names) - 1} more" * (len(names) > 1)
