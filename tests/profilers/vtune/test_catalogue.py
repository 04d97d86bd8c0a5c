import runpy
from pathlib import Path

import pytest

from pipeline.experiment.case import Settings
from pipeline.profilers.vtune.catalogue import CATALOGUE
from pipeline.profilers.vtune.rules import ANALYSES, is_custom, knob_value, notes, objections, uses_driver, wants_stacks

ROOT = Path(__file__).parents[3]
CARD = {"target": "mic-native:0"}
HW = {"sampling-mode": "hw"}


def case(analysis="hotspots", knobs=None, **keys):
    return Settings(analysis=analysis, knobs=knobs or {}, **keys)


@pytest.mark.parametrize(
    ("settings", "year"),
    [
        (case(), None),
        (case(), 2015),
        (case(knobs={"sampling-mode": "HW", "sampling-interval": "0.5", "stack-size": "2048"}), 2024),
        (case(knobs={"sampling-interval": "5"}), 2015),
        (case(knobs=HW, attach="system"), None),
        (case(attach="1234"), None),
        (case("advanced-hotspots", {"collection-detail": "stack-sampling"}, **CARD), None),
        (case("advanced-hotspots", {"collection-detail": "stack-and-callcount"}), 2017),
        (case("advanced-hotspots", target="mic-host-launch:1", attach="system"), 2015),
        (case("general-exploration", {"enable-vpu-metrics": "True"}, **CARD), 2015),
        (case("runsa", {"event-config": "CPU_CLK_UNHALTED:sa=2000000,INSTRUCTIONS_EXECUTED"}, **CARD), 2015),
    ],
)
def test_a_sound_case_passes_in_silence(settings, year):
    assert objections(settings, year) == []
    assert notes(settings, year) == []


@pytest.mark.parametrize(
    ("settings", "year", "key", "words"),
    [
        (case(**CARD), None, "analysis", "Write analysis: advanced-hotspots"),
        (case(knobs=HW, target="mic-host-launch:0", attach="system"), None, "analysis", "advanced-hotspots"),
        (case("uarch-exploration", **CARD), None, "analysis", "general-exploration"),
        (case("hotspot"), None, "analysis", "Did you mean hotspots?"),
        (case("memory_access"), None, "analysis", "Did you mean memory-access?"),
        (case("countres"), None, "analysis", "Did you mean counters?"),
        (case("page-faults"), None, "analysis", "profiler: perf"),
        (case("advanced-hotspots"), 2019, "analysis", "hotspots with knobs: {sampling-mode: hw}"),
        (case("general-exploration"), 2024, "analysis", "uarch-exploration"),
        (case("uarch-exploration"), 2015, "analysis", "general-exploration"),
        (case("threading"), 2015, "analysis", "locksandwaits"),
        (case(attach="system"), None, "attach", "sampling-mode: hw"),
        (case(attach="system"), 2015, "attach", "advanced-hotspots"),
        (case("threading", attach="system"), None, "attach", "sampling-and-waits: hw"),
        (case(knobs={"sampling-mode": "hardware"}), None, "sampling-mode", "one of sw, hw"),
        (case(knobs={"sampling-interval": "5ms"}), None, "sampling-interval", "from 0.01 to 1000"),
        (case(knobs={"sampling-interval": "nan"}), None, "sampling-interval", "from 0.01 to 1000"),
        (case(knobs={"sampling-interval": "0.5"}), 2015, "sampling-interval", "whole number from 1"),
        (case(knobs=HW), 2017, "sampling-mode", "advanced-hotspots"),
        (case("general-exploration", {"enable-vpu-metrics": "true"}), None, "enable-vpu-metrics", "only a Xeon Phi"),
        (
            case("advanced-hotspots", {"collection-detail": "stack-and-callcount"}, **CARD),
            None,
            "collection-detail",
            "hotspots-sampling or stack-sampling",
        ),
    ],
)
def test_a_mistake_gets_one_objection_that_says_what_to_write(settings, year, key, words):
    [objection] = objections(settings, year)
    assert objection.key[-1] == key
    assert words in f"{objection.message} {objection.fix}"


@pytest.mark.parametrize(
    ("settings", "year", "words"),
    [
        (case("snb-access-contention", {"anything": "1"}), None, "installed VTune decides"),
        (case("snb-general-exploration"), None, "installed VTune decides"),
        (case("npu-offload"), 2025, "installed VTune decides"),
        (case("gpu-hotspots", {"gpu-profiling-mode": "source-analysis"}), 2024, "installed VTune decides"),
        (case(knobs={"sampling_intervall": "1"}), None, "Did you mean sampling-interval?"),
        (case(knobs={"call-graph": "fp"}), None, "profiler: perf"),
        (case(knobs={"follow-the-sun": "true"}), None, "installed VTune decides"),
        (case("advanced-hotspots", {"enable-user-sync": "true"}, **CARD), None, "not in the catalogue"),
        (case("advanced-hotspots"), None, "successor is hotspots"),
        (case(knobs={"sampling-interval": "5"}), None, "no effect in sw mode"),
        (case(knobs=HW | {"stack-size": "8192"}), None, "usually one of"),
        (case("concurrency", **CARD), None, "probably can't"),
        (case("memory-access", **CARD), 2017, "unconfirmed"),
        (case("memory-access"), 2015, "analysis: bandwidth"),
        (case("general-exploration"), 2019, "uarch-exploration"),
        (case("memory-consumption", attach="system"), None, "probably can't"),
        (case("system-overview", {"collecting-mode": "other"}), None, "usually one of"),
        (case("system-overview", {"collecting-modes": "hw-tracing"}), None, "not in the catalogue"),
        (case("general-exploration", {"collect-memory-bandwidth": "true"}, **CARD), None, "Some versions"),
    ],
)
def test_what_is_unlisted_or_unconfirmed_passes_with_a_note(settings, year, words):
    assert objections(settings, year) == []
    [note] = notes(settings, year)
    assert words in note


@pytest.mark.parametrize(
    ("settings", "driver", "stacks"),
    [
        (case(), False, True),
        (case(knobs={"sampling-mode": "HW"}), True, False),
        (case(knobs=HW | {"enable-stack-collection": "True"}), True, True),
        (case("threading", {"sampling-and-waits": "hw"}), True, True),
        (case("threading", {"sampling-and-waits": "hw", "enable-stack-collection": "false"}), True, False),
        (case("advanced-hotspots", **CARD), True, False),
        (case("advanced-hotspots", {"collection-detail": "stack-sampling"}), True, True),
        (case("runsa"), True, False),
        (case("runss", {"cpu-samples-mode": "nostack"}), False, False),
        (case("snb-access-contention"), True, False),
    ],
)
def test_knobs_decide_on_the_driver_and_on_stacks(settings, driver, stacks):
    assert (uses_driver(settings), wants_stacks(settings)) == (driver, stacks)


def test_listed_words_are_lowered_and_free_text_is_kept():
    assert knob_value("hotspots", "sampling-mode", "HW") == "hw"
    assert knob_value("unlisted", "unlisted", "True") == "true"
    assert knob_value("runsa", "event-config", "INST_RETIRED.ANY:sa=9") == "INST_RETIRED.ANY:sa=9"


def test_only_the_collectors_are_custom():
    assert [name for name in ANALYSES if is_custom(name)] == ["runsa", "runsa-knc", "runss"]


def test_the_schema_takes_what_any_version_takes_and_sets_no_default():
    assert ANALYSES["hotspots"]["sampling-interval"].expected("0.5") is None
    assert {knob.default for knobs in ANALYSES.values() for knob in knobs.values()} == {None}


def test_every_successor_and_predecessor_is_listed():
    named = {text.split()[0] for one in CATALOGUE.values() for text in (one.successor, one.predecessor) if text}
    assert named <= set(CATALOGUE)


def test_generated_files_are_current():
    for path, content in runpy.run_path(ROOT / "docs/generate.py")["GENERATED"].items():
        assert (ROOT / path).read_text(encoding="utf-8") == content(), "Run python docs/generate.py"
