"""Results that a release stored open, whole, in every later one. The folders here never change."""

import json
import re
import secrets
import shutil
from pathlib import Path

import pytest

from pipeline.api import load
from pipeline.store.record import digest_of
from pipeline.store.summary import FORMAT


def is_within(old, new):
    """Later formats may add keys."""
    if isinstance(old, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == new


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_result_opens(lab, version):
    """Each is as git holds it: without raw data."""
    result = shutil.copytree(Path(__file__).with_name(f"format-{version}"), lab.folder / "old")
    stored = json.loads((result / "summary.json").read_text())

    reported = lab.do("report", "--redo", path="old", status=1)
    assert reported.statuses == ["ok", "ok", "failed", "failed"]
    assert is_within({key: stored[key] for key in ("runs", "provenance", "description")}, reported.document)
    assert "heavy" in (result / "report.html").read_text()
    assert load(result).profile("001-1").total == pytest.approx(stored["runs"][0]["total"])
    assert lab.do("logs", path="old").document["002-1"]["stdout"] == "work 7\n"
    lab.do("compare", "old", path="old")


def test_format_2_keeps_regions_memory_and_source(lab):
    shutil.copytree(Path(__file__).with_name("format-2"), lab.folder / "old")
    run = load(lab.folder / "old").summary.runs[0]
    assert ([region.name for region in run.regions], run.peak_memory > 3e6) == (["solve"], True)
    shown = lab.call("show", "old", "--only", "level=O2", "--region", "solve", "--source", "leaf")
    assert "for (" in shown.stdout, shown


@pytest.mark.parametrize("overrule", [False, True])
def test_what_the_first_release_left_on_a_machine_is_fetched(lab, overrule):
    """Its `collect --only n=1` made the folder. The result can't show that the project is unchanged, and says so."""
    shutil.copytree(Path(__file__).with_name("left-by-format-1"), lab.folder, dirs_exist_ok=True)
    # Jobs are known by their result's id, so tests that run at once each need their own.
    [left], own_id = lab.folder.glob("scratch/*/result-*"), secrets.token_hex(6)
    left.rename(left.with_name(f"result-{digest_of([own_id, 'local'])[:12]}"))
    for file in lab.folder / "left.yaml", lab.folder / "stored/left/001/record.json":
        text = file.read_text().replace("f146d907a40b", own_id)
        # Without its facts, the machine that it was left on can pass for any.
        text = re.sub(r'"facts": ?\{.*?\}', '"facts":{}', text)
        file.write_text(text.replace("/tmp/example", str(lab.folder)))
    for inputs in lab.folder.glob("scratch/*/*/runs/*/*/inputs"):
        # The shell of that machine is not this one's.
        inputs.write_text("")
    outcome = lab.do("run", "--results", "stored", *["--assume-unchanged"] * overrule, path="left.yaml")
    assert (outcome.result, "it has no snapshot" in outcome.output) == ("001" if overrule else "002", not overrule)
    fetched = load(lab.folder / "stored/left/001").summary.runs[0]
    assert (fetched.metrics, int(fetched.started.timestamp())) == ({"work": 1}, 1798908461)
