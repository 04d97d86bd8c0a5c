"""Results that a release stored open, whole, in every later one. The folders here never change."""

import json
import shutil
from pathlib import Path

import pytest

from pipeline.api import load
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
