"""Each parser with a sample. It reads its file, or raises an error that commands print as a message."""

import gzip
import marshal
import shutil
import subprocess
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

from pipeline import api, shell
from pipeline.analysis.judging.assess import assess, summarize_profile
from pipeline.analysis.judging.metrics import reread_metrics
from pipeline.commands.importing import read_path
from pipeline.errors import PerfplanError
from pipeline.experiment.case import Settings
from pipeline.experiment.discovery import discover
from pipeline.experiment.disk import Disk
from pipeline.experiment.sections import Metric
from pipeline.experiment.values import Invalid, one_group_pattern
from pipeline.formats.writers.formats import FORMATS
from pipeline.plan.plan import load_experiment
from pipeline.profile.portable import pack, unpack
from pipeline.profilers.perf.repair import cut_into_pieces
from pipeline.steps.fetch import verify
from pipeline.store.cases import cases_of
from pipeline.store.record import Attempt, PlannedCase
from pipeline.store.result import Result
from pipeline.store.summary import RunSummary, Summary
from tests.fuzzing.mutations import mutate

SAMPLES = Path(__file__).with_name("samples")
RUN = "result/runs/001-1/1"


class Parser(NamedTuple):
    file: str
    read: Callable[[Path], object]
    """From the folder of the samples, it gives something true if all is well with them."""


def prepare(folder):
    """Writes all samples into a new folder."""
    shutil.copytree(SAMPLES, folder)
    shutil.copytree(SAMPLES.parents[1] / "stored/format-2", folder / "result")
    for profiler in "perf", "py-spy", "counters", "heaptrack", "memray":
        (folder / profiler / "verdict").write_text("ok")
        if not (folder / profiler / "facts").exists():
            shutil.copy(folder / "perf/facts", folder / profiler)
    callers = {("/srv/a.py", 1, "f"): (1, 1, 0.0, 0.0)}
    cases = cases_of(Summary.model_validate_json((folder / "result/summary.json").read_bytes()), _stored_profile)
    made = {
        "out.prof": marshal.dumps(
            {("/srv/a.py", 1, "f"): (1, 2**40, 0.5, 0.5, callers), ("~", 0, "len"): (1, 1, 0, 0, {})}
        ),
        "cpu.pb.gz": FORMATS["pprof"].write("app", cases[:1]),
        "perf.data": b"PERFILE2\x10"
        + bytes(7)
        + b"\3\0\0\0\0\x20\x18\0"
        + bytes(8)
        + b"app"
        + bytes(5)
        + b"\x09\0\0\0\0\0\x08\0",
        "override": b"matrix.opt.fast={flags: [-O2, '-g']}",
        "placeholder": b"(n * 3 - -1) ** 2 // 2 % 7 + n-1",
        "stdout": "größe: 5\ntime: 1.5e3 s\n".encode(),
        "pattern": rb"(?i)^(?:time|t)[:=]\s{1,3}([\d.e]+)(?= s\b)",
        "path": b"$.jobs[*]['iops']",
    }
    for name, data in made.items():
        (folder / name).write_bytes(data)
    return folder


def _stored_profile(run):
    return Result(SAMPLES.parents[1] / "stored/format-2").profile(Attempt.of(run))


def text_in(file):
    """As a command line would bring it."""
    return file.read_bytes().replace(b"\0", b"").decode(errors="surrogateescape")


def experiment(folder, *overrides):
    loaded = load_experiment(folder / "experiment.yaml", overrides)
    return loaded.resolved_yaml(folder).encode() and [case.model_dump_json() for case in loaded.cases]


def blank():
    return RunSummary(name="001-1", params={}, repetition=1, machine="local", started="2020-01-01T00:00:00Z")


def stored_again(summary, profile=None):
    """What was read can be stored, and comes back."""
    assert RunSummary.model_validate_json(summary.model_dump_json()).status == summary.status
    assert not profile or unpack(pack(profile)).total == profile.total >= 0
    return summary


def imported(name, folder):
    found, totals = read_path(folder / name, export=None), []
    for params, reading in found.cases:
        summarize_profile(summary := blank().model_copy(update={"params": params}), reading.profile)
        totals.append(stored_again(summary, reading.profile).total)
    return all(totals)


def recording(folder):
    with suppress(ValueError, KeyError):
        cut_into_pieces(folder / "perf.data")
        return True


def metrics(folder, metric, name="stdout"):
    (output := folder / "output").mkdir(exist_ok=True)
    shutil.copy(folder / name, output / "stdout")
    reread_metrics(summary := blank(), output, {"m": metric})
    return stored_again(summary).metrics


def pattern(folder):
    with suppress(Invalid):
        return metrics(folder, one_group_pattern((folder / "pattern").read_text(errors="replace")))


def judged(name, folder, **keys):
    case = PlannedCase(number=1, params={}, settings=Settings(command=("./app",), **keys), contents={}, work=None)
    record, profile = assess(folder / name, Attempt.named("001-1/1"), case, "perf" if name == "counters" else name)
    record.model_dump_json()
    return stored_again(record.summary, profile).status == "ok"


def marks(folder):
    values = shell.assignments({"dir": str(folder / "perf"), "run_dir": str(folder), "region": "solve"})
    script = f"{values}{shell.script('pipeline.jobs', 'sh/job/window.sh')}find_windows"
    subprocess.run(["sh", "-c", script], check=True)
    return judged("perf", folder, region="solve")


def opened(folder):
    result = api.load(folder / "result")
    return (
        result.runs()
        and result.functions()
        and result.summary.model_dump_json()
        and Result(folder / "result").snapshots
    )


def verified(folder):
    (result := Result(folder / "result")).record.finished = True
    return not verify(result)


def _each(files, read):
    return {file: Parser(file, read) for file in files.split()}


_IMPORTS = "stacks.folded perf-script.txt speedscope.json exported.speedscope.json node.cpuprofile out.prof cpu.pb.gz"
_PERF = "perf/facts perf/times perf/inputs perf/regions perf/raw/samples.txt perf/raw/symbols.txt"
_PY_SPY = "py-spy/raw/py-spy.txt py-spy/raw/outline.json py-spy/raw/timeline.json py-spy/raw/timeline.log"
_STORED = f"result/record.json result/experiment.yaml result/snapshots.json.gz {RUN}/run.json {RUN}/profile.json.gz"
PARSERS = {
    **_each("experiment.yaml base.yaml", experiment),
    "discovery": Parser("experiment.yaml", lambda folder: discover([folder / "experiment.yaml"], Disk())),
    **_each("override", lambda folder: experiment(folder, text_in(folder / "override"))),
    **_each("placeholder", lambda folder: experiment(folder, f"stdin=a${{{{ {text_in(folder / 'placeholder')} }}}}")),
    **{name: Parser(name, partial(imported, name)) for name in _IMPORTS.split()},
    **_each("perf.data", recording),
    **_each("stdout", partial(metrics, metric=r"time: (\S+)")),
    **_each("pattern", pattern),
    **_each(
        "path",
        lambda folder: metrics(folder, Metric(path=(folder / "path").read_text(errors="replace")), "figures.json"),
    ),
    **_each("figures.json", partial(metrics, metric=Metric(path="*.*"), name="figures.json")),
    **_each("google-benchmark.json", partial(metrics, metric=Metric(path=""), name="google-benchmark.json")),
    **_each("pytest-benchmark.json", partial(metrics, metric=Metric(path=""), name="pytest-benchmark.json")),
    **_each(_PERF, partial(judged, "perf", region="solve")),
    **_each(_PY_SPY, partial(judged, "py-spy")),
    **_each("counters/profiler.log", partial(judged, "counters", analysis="counters")),
    **_each("heaptrack/raw/allocations.txt", partial(judged, "heaptrack", analysis="memory-consumption")),
    **_each("memray/raw/allocations.json", partial(judged, "memray", analysis="memory-consumption")),
    **_each("perf/raw/marks", marks),
    **_each(_STORED, opened),
    **_each(f"{RUN}/SHA256SUMS", verified),
}


def try_seed(parser, folder, seed, repeats=3):
    """Whether the sample is still read after the seed's damage. Any error but a refusal passes through."""
    # The checksum of gzip guards the files that we wrote, so only another tool's is damaged inside.
    file, is_packed = folder / parser.file, parser.file.endswith(".pb.gz")
    sample = file.read_bytes()
    damaged = mutate(gzip.decompress(sample) if is_packed else sample, Random(seed), repeats)
    file.write_bytes(gzip.compress(damaged, 1) if is_packed else damaged)
    try:
        return bool(parser.read(folder))
    except (PerfplanError, OSError) as refusal:
        assert str(refusal).strip()
        return False
    finally:
        file.write_bytes(sample)
