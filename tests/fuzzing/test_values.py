"""Files as people really have them give the right values, or a message that names the cause."""

import gzip
import json
import os
import shutil
import subprocess

import pytest

from pipeline import api
from pipeline.analysis.judging.assess import assess
from pipeline.analysis.judging.metrics import reread_metrics
from pipeline.commands.importing import read_path
from pipeline.errors import PerfplanError
from pipeline.experiment.case import Settings
from pipeline.experiment.discovery import yaml_files
from pipeline.experiment.sections import Metric
from pipeline.formats.readers import files
from pipeline.plan.plan import load_experiment
from pipeline.store.record import Attempt, PlannedCase
from tests.fuzzing.parsers import blank, prepare, verified


@pytest.fixture
def folder(tmp_path):
    return prepare(tmp_path / "samples")


def change(file, old, new):
    text = file.read_text("utf-8")
    assert old in text
    file.write_text(text.replace(old, new, 1), "utf-8")
    return file


def own_weights(file):
    return {one.name: one.self for one in read_path(file, None).cases[0][1].profile.functions() if one.self}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\r\n", "\r", " \n"])
def test_an_import_is_the_same_however_it_was_saved(folder, encoding, ending):
    expected = {
        "stacks.folded": {"Vec<T, 3>::größe(int) const": 60, "<lambda>": 30, "read": 10.5},
        "perf-script.txt": {"do_syscall_64": 0.002},
        "speedscope.json": {"main": 1.25, "größe": 0.5},
        "node.cpuprofile": {"f": 0.007, "(anonymous):1": 0.005},
    }
    for name, weights in expected.items():
        clean = read_path(file := folder / name, None).cases
        file.write_bytes(file.read_text("utf-8").replace("\n", ending).encode(encoding))
        assert (own_weights(file), read_path(file, None).cases) == (weights, clean)


def test_a_name_that_is_no_whole_text_and_numbers_in_quotes_are_read(folder):
    file = change(change(folder / "speedscope.json", "größe", r"caf\udce9"), "0.5", '"0.5"')
    assert own_weights(file) == {"main": 1.25, r"caf\udce9": 0.5}


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("speedscope.json", "0.5", "null", "profiles.0.weights.0: Input should be a valid number"),
        ("speedscope.json", '"line": 9', '"line": 1.5', "shared.frames.1.line"),
        ("speedscope.json", "0.5", "1e300", "seconds are too many"),
        ("node.cpuprofile", "9000, ", "", "3 samples, but 2 times"),
        ("perf-script.txt", "2000000", "9" * 400, "damaged"),
    ],
)
def test_a_refusal_of_an_import_says_where(folder, name, old, new, message):
    with pytest.raises(PerfplanError, match=message):
        read_path(change(folder / name, old, new), None)


def test_a_file_that_is_too_large_is_refused_before_it_is_read(folder, monkeypatch):
    os.truncate(folder / "stacks.folded", files.MAX_BYTES + 1)
    with pytest.raises(PerfplanError, match="larger than 1,000,000,000 bytes"):
        read_path(folder / "stacks.folded", None)
    monkeypatch.setattr(files, "MAX_BYTES", 1000)
    with pytest.raises(ValueError, match="when unpacked"):
        files.read_file(gzip.compress(b"a;b 1\n" * 100_000)[:-9])


@pytest.mark.parametrize(
    "text",
    [
        "a;f (" + "a.b" * 200_000 + "() 1\n",
        'process 1:"x y;a\n' * 50_000,
        "a 1 1.0: 1 cpu-clock:\n\t1 f" + ".cold" * 100_000 + "x (/app)\n",
        json.dumps({"shared": {"frames": []}, "profiles": [{"type": "evented", "name": 'Thread 1 "x' * 200_000}]}),
    ],
    ids=["path", "process", "suffix", "thread"],
)
def test_a_long_repetition_does_not_hang_an_import(tmp_path, text):
    (file := tmp_path / "profile").write_text(text.replace('"type"', '"unit": "none", "type"'))
    if text.startswith("process"):
        with pytest.raises(PerfplanError):
            read_path(file, None)
    else:
        assert read_path(file, None).cases


@pytest.mark.parametrize(
    ("output", "found"),
    [
        ('{"t": 1}\r{"t": 12}\r', 12),
        ('{"t": 1},\n{"t": 12},\n', 12),
        ('Starting\n{\n  "t": 12\n}\nDone\n', 12),
        ('{"t": 12}\n{"t": 3', 12),
        ('{"t": 12}\n{"said": "a "b""}\n{\'t\': 3}\n', 12),
        ('{"t": 1}\n{"t": nan}\n', "line 2 of the program's output, at column 7"),
        ('{\n"t": 1,5\n}\n', "line 2"),
    ],
)
def test_the_last_json_counts_and_no_earlier_one_stands_in_for_it(tmp_path, output, found):
    (tmp_path / "stdout").write_bytes(output.encode())
    reread_metrics(summary := blank(), tmp_path, {"t": Metric(path="t")})
    if isinstance(found, str):
        assert (summary.metrics, found in summary.findings[0].message) == ({}, True)
    else:
        assert summary.metrics == {"t": found}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("```yaml\ncommand: a\n```\n", "Markdown"),
        ("command:\xa0a\nrepeat: 2\n", "after the colon in line 1"),
        ("command: a --size\xa05\n", "a no-break space does not separate words"),
        ("command: a\nexpect: '[[:digits:]]'\n", "no class"),
    ],
)
def test_text_from_a_web_page_or_another_tool_is_named(tmp_path, text, message):
    (file := tmp_path / "A.YAML").write_text(text, "utf-8")
    assert list(yaml_files(tmp_path)) == [file]
    with pytest.raises(PerfplanError, match=message):
        load_experiment(file)


@pytest.mark.parametrize(
    ("name", "old", "new", "has_time"),
    [
        ("perf/facts", "exit 0", "exit ", False),
        ("perf/raw/samples.txt", "recording", "", True),
        ("heaptrack/raw/allocations.txt", "t 2 1", "t 2 2", True),
    ],
)
def test_an_attempt_with_a_damaged_file_is_invalid(folder, name, old, new, has_time):
    change(folder / name, old, new)
    case = PlannedCase(number=1, params={}, settings=Settings(command=("./app",)), contents={}, work=None)
    run = assess(folder / (profiler := name.split("/")[0]), Attempt.named("001-1/1"), case, profiler)[0].summary
    assert (run.status, run.findings[0].code, bool(run.elapsed)) == ("invalid", "unreadable", has_time)


def test_a_record_with_a_merge_conflict_says_where(folder):
    change(folder / "result/record.json", "{", "<<<<<<< HEAD\n{")
    (folder / "result/.gitattributes").write_bytes(b"* -text\n")
    with pytest.raises(PerfplanError, match=r"record\.json is damaged.*line 1 column 1"):
        api.load(folder / "result")


def test_a_nul_in_a_path_and_an_edited_profile_are_damage(folder):
    for file in folder.glob("result/runs/*/*/profile.json.gz"):
        file.write_bytes(
            gzip.compress(json.dumps(json.loads(gzip.decompress(file.read_bytes())) | {"unit": 1}).encode())
        )
    with pytest.raises(PerfplanError, match=r"profile\.json\.gz is damaged"):
        api.load(folder / "result").source("main")
    change(folder / "result/record.json", '"folder":"', '"folder":"\\u0000')
    with pytest.raises(PerfplanError, match=r"record\.json is damaged.*NUL"):
        api.load(folder / "result")


def test_a_result_is_whole_after_a_checkout_that_wants_crlf(folder):
    before = api.load(folder / "result").functions()
    (folder / ".gitattributes").write_text("* text=auto eol=crlf\n")
    git = "git", "-C", folder, "-c", "core.autocrlf=true", "-c", "core.safecrlf=false"
    for words in ["init", "-q"], ["add", "."]:
        subprocess.run([*git, *words], check=True)
    shutil.rmtree(folder / "result")
    subprocess.run([*git, "checkout-index", "--all", "--force"], check=True)
    assert (verified(folder), api.load(folder / "result").functions()) == (True, before)


def test_no_file_in_the_home_folder_is_read_as_settings(lab):
    lab.write(".perfplan.yaml", "[")
    lab.environment["HOME"] = str(lab.folder)
    assert lab.do("import", path=lab.write("stacks", "a;b 500\n")).statuses == ["ok"]
