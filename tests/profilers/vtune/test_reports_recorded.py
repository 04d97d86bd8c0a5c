"""Reports that real VTune versions wrote. The expected values are as the files print them."""

from pathlib import Path

import pytest

from pipeline.profilers.vtune.reports.reader import combine, read_report

SAMPLES = Path(__file__).parents[4] / "shared/vtune/samples"
pytestmark = pytest.mark.skipif(not SAMPLES.is_dir(), reason="needs ../shared")

TABLES = {
    "callstacks_2015.txt": ("callstacks", "::solution_check", 0.001 + 0.001),
    "callstacks_hs_2022.txt": ("callstacks", "sweep_page", 0.050),
    "gui_export_ue_tab.csv": ("hotspots", "decode_mcu", 2006.758),
    "hotspots_2015_with_progress.txt": ("hotspots", "::limited_derivs", 1.227),
    "hotspots_ah_2015.txt": ("hotspots", "::limited_derivs", 1.362),
    "hotspots_ah_2017_comma.csv": ("hotspots", "malloc_consolidate", 0.160370),
    "hotspots_hs_2015.txt": ("hotspots", "square", 6.608 + 3.478),
    "hotspots_hs_2018.txt": ("hotspots", "<int>::load", 1.062 + 0.020),
    "hotspots_hs_2024_comma.csv": ("hotspots", "matmult", 0.369926),
    "hotspots_hs_quoted_comma.csv": ("hotspots", "__kmp_fork_barrier", 4.684209),
    "hotspots_ue_hybrid_comma.csv": ("hotspots", "matrix_dot_row_major", 0.581961),
    "hw-events_2012_comma.csv": ("hw-events", "check_match.12442", 6000000),
    "hw-events_ue_2025_comma.csv": ("hw-events", "PID 27432", 195302016000),
    "log_2021_hs.txt": ("summary", "PageRankPullGS._omp_fn.0", 6.785),
    "log_sw_hotspots_ok.txt": ("summary", "func@0x20764", 0.098),
    "summary_hs_2021_tab.csv": ("summary", "PageRankPullGS._omp_fn.0", 6.784645),
    "top-down_hs_2022.txt": ("top-down", "julia_randn!_224", 0.250),
    "top-down_hs_comma.csv": ("top-down", "func@0x180019140", 0.014938),
    "top-down_macc_2019_semicolon.csv": ("top-down", "::xRateDistOptQuant", 0.784),
}
SUMMARIES = {
    "excerpts/knc_mic-native_ah_2015.txt": (3.645, {"CPI Rate": 5.132, "INSTRUCTIONS_EXECUTED": 133970437458}),
    "log_2015_collect.txt": (0.815, {"CPU Time": 0.790}),
    "log_2017_perf_warnings.txt": (7.252, {"CPU_CLK_UNHALTED.THREAD": 10803000000}),
    "log_2020_stdout.txt": (57.961, {"Average Effective CPU Utilization": 0.988}),
    "log_2021_hs.txt": (37.413, {"Effective Physical Core Utilization": 2.3}),
    "log_hpc_driverless.txt": (7.170, {"Memory Bound": 15.3, "DRAM, GB/sec:Observed Maximum": 3.2}),
    "log_macc.txt": (4404.429, {"Loads": 591365874711, "NUMA: % of Remote Accesses": 23.5}),
    "log_macc_data_limit.txt": (1890.385, {}),
    "log_sw_hotspots_ok.txt": (0.217, {"Total Thread Count": 24}),
    "summary_2018_stdout.txt": (436.104, {"Paused Time": 436.104}),
    "summary_ah_2015.txt": (929.226, {"CPI Rate": 0.570, "INST_RETIRED.ANY": 5187780000000}),
    "summary_ah_2017.txt": (3.922, {"Logical CPU Count": 256}),
    "summary_ge_2018_tab.csv": (35.049125, {"Back-End Bound": 48.3, "CPI Rate": 0.754884, "LSD.UOPS": 117773672499}),
    "summary_hs_2018_multiline_os.txt": (0.086, {"Paused Time": 0.071}),
    "summary_hs_2021_tab.csv": (37.412978, {"CPU Time": 36.389944, "Spin Time": 0}),
    "summary_ue_hybrid.txt": (15.645, {"CPI Rate": 1.117, "CPI Rate:Efficient-core (E-core)": 1.230}),
    "summary_ue_hybrid_comma.csv": (8.382093, {"Performance-core (P-core):Back-End Bound:Memory Bound": 65.5}),
}
REFUSED = {
    "log_2015_app_not_found.txt": "Cannot find application file",
    "log_2015_data_limit.txt": "without a report",
    "log_2015_no_licence.txt": "no valid license",
    "log_2015_pax_error.txt": "PAX",
    "log_2020_stderr.txt": "without a report",
    "log_amd_hw_errors.txt": "not applicable",
    "log_perf_paranoid.txt": "Sampling Drivers",
    "log_result_dir_exists.txt": "already contains",
    "log_unknown_analysis_type.txt": "analysis type",
    "result_marker_2015.amplxe": "marker",
    "result_marker_amd.vtune": "marker",
    "war_line_only.csv": "cut",
}


def read(name):
    return read_report((SAMPLES / name).read_bytes())


@pytest.mark.parametrize("name", TABLES)
def test_a_function_has_the_weight_in_the_file(name):
    kind, ending, weight = TABLES[name]
    report = read(name)
    assert report.kind == kind
    assert [each.self for each in report.profile.functions() if each.name.endswith(ending)] == pytest.approx([weight])


@pytest.mark.parametrize("name", SUMMARIES)
def test_a_summary_has_the_figures_in_the_file(name):
    elapsed, metrics = SUMMARIES[name]
    report = read(name)
    assert report.elapsed == elapsed
    assert report.profile.metrics.items() >= metrics.items()


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_without_a_report_is_refused_with_its_cause(name):
    with pytest.raises(ValueError, match=REFUSED[name]):
        read(name)


def test_three_reports_of_one_result_agree():
    reports = tree, callstacks, _ = [
        read(name) for name in ("top-down_hs_2022.txt", "callstacks_hs_2022.txt", "hotspots_by_line_2022.txt")
    ]
    assert callstacks.profile.stacks() == pytest.approx(tree.profile.stacks())
    whole = combine(reports).profile
    assert whole.total == pytest.approx(tree.profile.total)
    assert sum(whole.lines.values()) == pytest.approx(whole.total - 0.030), "but for the rows without a line"
    assert {(line.file, line.number): weight for line, weight in whole.lines.items()}["gc.c", 1453] == 0.010


def test_a_tree_gives_self_figures_for_its_other_columns():
    metrics = read("top-down_macc_2019_semicolon.csv").profile.function_metrics
    figures = next(figures for frame, figures in metrics.items() if frame.name.endswith("::xRateDistOptQuant"))
    assert (figures["Memory Bound"], figures["Loads"]) == (7.6, 1806054180)
