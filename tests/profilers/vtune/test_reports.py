import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.profile.model import UNKNOWN, Function, Line
from pipeline.profilers.vtune.reports.reader import combine, read_report

MAIN, SOLVE, COPY = Function("main", "app"), Function("solve<int, 2>", "app"), Function("memcpy", "libc.so.6")
PROGRESS = "vtune: Executing actions 19 % Resolving  \rvtune: Executing actions 75 % Generating a report     "

HOTSPOTS = """\
Function,CPU Time,CPU Time:Spin Time,Instructions Retired,CPI Rate,Module,Start Address
"solve<int, 2>",2.0,0.5,1000,2.0,app,0x10
memcpy,1.0,0.0,500,0.5,libc.so.6,0x20
"solve<int, 2>",1.0,0.25,3000,1.0,app,0x30
"""
HOTSPOTS_TEXT = """\
Function       Module     Instructions Retired  CPU Time
-------------  ---------  --------------------  --------
solve<int, 2>  app                   4,000,000  123.500s
memcpy         libc.so.6                   500    1.250s
func@0x40      [Unknown]                     0    0.250s
"""
TOP_DOWN = """\
war:Column filter is ON.
Function Stack,CPU Time:Total,CPU Time:Self
Total,100.0,0.0
 main,100.0,0.0
  "solve<int, 2>",90.0,3.0
   memcpy,15.0,0.6
  memcpy,10.0,0.4
"""
CALLSTACKS = """\
Function  Function Stack  CPU Time  Module
--------  --------------  --------  ---------
memcpy                      1.500s  libc.so.6
          solve<int, 2>     0.600s  app
          main                  0s  app

          main              0.400s  app

main                        0.100s  app
"""
EVENTS = """\
Function\tHardware Event Count:INST_RETIRED.ANY (K)\tHardware Event Count:CPU_CLK_UNHALTED.THREAD:Self\tModule
memcpy\t7\t9000\tlibc.so.6
"""
BY_LINE = """\
Source File\tSource Line\tCPU Time
solve.c\t1,204\t3.0
[Unknown]\t[Unknown]\t1.0
"""
SUMMARY_CSV = """\
Hierarchy Level\tMetric Name\tMetric Value
0\tElapsed Time\t2.5
1\tCPU Time\t4.0
2\tSpin Time\t0.75
1\tLoads\t1200300
1\tP-core\t
2\tMemory Bound\t36.1
1\tE-core\t
2\tMemory Bound\t2.0
0\tTop Hotspots\t
0\tFunction\tModule\tCPU Time
0\tsolve<int, 2>\tapp\t3.0
0\t[Others]\tN/A\t1.0
0\tVectorization\t12.5
0\tEffective CPU Utilization\t40.0% (1.600 out of 4)
0\tCollection and Platform Info\t
1\tApplication Command Line\t./app "a
1\tOperating System\t6.1 NAME="Linux"
ID=linux
1\tComputer Name\t17
1\tCPU\t
2\tFrequency\t2400000000
"""
SUMMARY_TEXT = """\
Elapsed Time: 2.500s
    CPU Time: 4.000s
        Spin Time: 0.750s
         | Advice: 12
         |
    Loads: 1,200,300
    P-core
        Memory Bound: 36.1% of Pipeline Slots
    E-core
        Memory Bound: 2.0% of Pipeline Slots

Top Hotspots
Function       Module  CPU Time
-------------  ------  --------
solve<int, 2>  app       3.000s
[Others]       N/A       1.000s
Vectorization: 12.5%
Effective CPU Utilization: 40.0% (1.600 out of 4)
Collection and Platform Info
    Computer Name: 17
    CPU
        Frequency: 2.400 GHz
"""
SUMMARY_OLD = """\
Collection and Platform Info
----------------------------
Parameter         r000ah
----------------  ------
Operating System  3.10

Release  7

Summary
-------
Elapsed Time:  2.500
CPU Time:
CPI Rate:      5.125

Event summary
-------------
Hardware Event Type  Hardware Event Count:Self  Hardware Event Sample Count:Self  Events Per Sample
-------------------  -------------------------  --------------------------------  -----------------
CPU_CLK_UNHALTED                       8000000                                 4  2000000
"""
REPORTS = [HOTSPOTS, HOTSPOTS_TEXT, TOP_DOWN, CALLSTACKS, EVENTS, BY_LINE, SUMMARY_CSV, SUMMARY_TEXT, SUMMARY_OLD]


def read(text):
    return read_report(text.encode())


def test_rows_of_one_function_add_up_but_their_ratios_do_not():
    report = read(HOTSPOTS)
    assert (report.kind, report.profile.unit, report.profile.samples) == ("hotspots", "seconds", 0)
    assert report.profile.threads == {"all": {(SOLVE,): 3.0, (COPY,): 1.0}}
    assert report.profile.function_metrics[SOLVE] == {
        "CPU Time:Spin Time": 0.75,
        "Instructions Retired": 4000,
        "CPI Rate": 1.25,
    }


@pytest.mark.parametrize("delimiter", ["\t", ";", "|", "^", "$$", ":"])
def test_any_delimiter_is_recognised(delimiter):
    text = HOTSPOTS.replace("CPU Time:Spin Time", '"CPU Time:Spin Time"').replace(", ", "\0")
    assert read(text.replace(",", delimiter).replace("\0", ", ")) == read(HOTSPOTS)


@pytest.mark.parametrize("respell", [str.upper, str.lower, str.capitalize, " {} ".format])
@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("text", [HOTSPOTS, TOP_DOWN.partition("\n")[2], EVENTS, BY_LINE, SUMMARY_CSV], ids=range(5))
def test_a_header_may_be_respelt_padded_or_reordered(text, respell, step):
    delimiter = "\t" if "\t" in text else ","
    header, *rows = (re.split(f"{delimiter}(?! 2>)", line) for line in text.splitlines())
    rows = [row[: len(header)][::step] + row[len(header) :] for row in [list(map(respell, header)), *rows]]
    assert read("".join(delimiter.join(row) + "\n" for row in rows)) == read(text)


def test_what_a_spreadsheet_adds_changes_nothing():
    table = "Function,CPU Time,Module\nmain,1.0,app\nf,2.0,app\n"
    assert read(f"{table}Total,3.0,\n") == read(table)
    assert read(f"{table}Total,3.0,app\n").profile.total == 6
    assert read(re.sub(r"(?m)^(\d)\t", r"\1.0\t", SUMMARY_CSV)) == read(SUMMARY_CSV)


def test_a_row_that_is_listed_for_another_figure_is_left_out_with_a_note():
    report = read("Function,CPU Time,Wait Time\nmain,1.0,0.0\nsleep,,2.0\n")
    assert report.profile.total == 1.0
    assert report.notes == ["1 row(s) have no CPU Time and were left out, such as sleep."]


def test_a_task_has_the_time_of_its_longest_thread_and_never_more_than_the_run():
    top = "Top Tasks\nTask Type  Task Time  Task Count\n---------  ---------  ----------\n"
    top += "solve         9.000s       1,200\n"
    summary = read(SUMMARY_TEXT.replace("Collection and", f"\n{top}Collection and"))
    threads = read("Task Type,Thread,Task Time,Task Count\nsolve,a,2.0,3\nsolve,b,1.5,4\n[Outside any task],a,,0\n")
    assert [(one.name, one.count, one.elapsed) for one in summary.regions] == [("solve", 1200, 2.5)]
    assert [(one.name, one.count, one.elapsed) for one in combine([summary, threads]).regions] == [("solve", 7, 2)]


def test_a_text_table_is_split_at_its_dashes():
    profile = read(HOTSPOTS_TEXT).profile
    assert profile.stacks() == {(SOLVE,): 123.5, (COPY,): 1.25, (Function("func@0x40", UNKNOWN),): 0.25}
    assert profile.function_metrics[SOLVE] == {"Instructions Retired": 4e6}


def test_callstacks_give_each_caller_chain_its_weight():
    report = read(CALLSTACKS)
    assert report.kind == "callstacks"
    assert report.profile.stacks() == {(MAIN, SOLVE, COPY): 0.6, (MAIN, COPY): 0.4, (COPY,): 0.5, (MAIN,): 0.1}


def test_events_are_weighed_by_clock_ticks_or_else_by_the_first():
    report = read(EVENTS)
    assert (report.kind, report.profile.unit, report.profile.total) == ("hw-events", "CPU_CLK_UNHALTED.THREAD", 9000)
    assert report.profile.function_metrics == {COPY: {"INST_RETIRED.ANY": 7000}}
    assert read(EVENTS.replace("CPU_CLK_UNHALTED.THREAD", "L2_MISS")).profile.unit == "INST_RETIRED.ANY"


@pytest.mark.parametrize(
    ("text", "frame"),
    [
        ("Module,CPU Time\napp,2.0\n", Function("app", "app")),
        ("PID,CPU Time,PID\n41,2.0,41\n", Function("PID 41", UNKNOWN)),
        ("Process,Module,Function,CPU Time\nrun,app,main,2.0\n", MAIN),
        ("Process  Module  Function  CPU Time\nrun      app     main      2.0\n", MAIN),
        ("Function / Call Stack\tCPU Time\tModule\nmain\t2.000s\tapp\n", MAIN),
    ],
)
def test_other_groupings_give_a_profile(text, frame):
    assert read(text).profile.stacks() == {(frame,): 2.0}


def test_memory_consumption_is_weighed_in_bytes():
    profile = read("Function\tMemory Consumption\tAllocations\tModule\nmain\t1.5 MB\t2,044\tapp\n").profile
    assert (profile.unit, profile.total) == ("Memory Consumption", 1.5e6)


@pytest.mark.parametrize("text", [SUMMARY_CSV, SUMMARY_TEXT], ids=["csv", "text"])
def test_a_summary_gives_its_figures_and_top_hotspots(text):
    report = read(text)
    assert (report.kind, report.elapsed) == ("summary", 2.5)
    assert report.profile.stacks() == {(SOLVE,): 3.0, (Function("[Others]", UNKNOWN),): 1.0}
    assert report.profile.metrics == {
        "Elapsed Time": 2.5,
        "CPU Time": 4.0,
        "Spin Time": 0.75,
        "Loads": 1200300,
        "P-core:Memory Bound": 36.1,
        "E-core:Memory Bound": 2.0,
        "Vectorization": 12.5,
        "Effective CPU Utilization": 40.0,
        "Frequency": 2.4e9,
    }


def test_an_old_summary_gives_its_figures_and_events():
    assert read(SUMMARY_OLD).profile.metrics == {"Elapsed Time": 2.5, "CPI Rate": 5.125, "CPU_CLK_UNHALTED": 8e6}


@pytest.mark.parametrize("text", REPORTS, ids=range(len(REPORTS)))
def test_a_report_reads_the_same_in_a_log_and_as_windows_saves_it(text):
    log = f"Elapsed Time: 9.0s\nrésumé: 3\n{PROGRESS}\x1b[0m{text}vtune: Executing actions 100 % done\nme@box:~$ "
    assert read(log) == read(text)
    for encoding in ("utf-16", "utf-8-sig", "cp1252"):
        assert read_report(log.replace("\n", "\r\n").encode(encoding)) == read(text)


def test_names_keep_their_letters():
    assert read("Function,CPU Time\nrésoudre,1.0\n").profile.all_functions() == {Function("résoudre", UNKNOWN)}


def test_a_log_with_a_summary_and_a_table_gives_both():
    report = read(SUMMARY_TEXT + "$ vtune -report hotspots\n" + HOTSPOTS)
    assert (report.elapsed, report.profile.stacks()) == (2.5, {(SOLVE,): 3.0, (COPY,): 1.0})


def test_a_second_run_in_the_file_is_left_out_with_a_note():
    report = read(SUMMARY_TEXT + SUMMARY_TEXT.replace("2.500s", "7.000s"))
    assert report.elapsed == 2.5
    assert "another summary report at line 23" in report.notes[0]
    assert read(SUMMARY_TEXT * 2).notes == []


def test_event_counts_of_a_hybrid_processor_add_up():
    report = read("""\
Summary
-------
Elapsed Time:\t2.0

Event summary
-------------
Hardware Event Type\tCore Type\tHardware Event Count:Self\tHardware Event Sample Count:Self\tPrecise:Self
INST_RETIRED.ANY\tE-Core\t3000\t1\tTrue
INST_RETIRED.ANY\tP-Core\t6000\t2\tTrue
""")
    assert report.profile.metrics == {"Elapsed Time": 2.0, "INST_RETIRED.ANY": 9000}


def test_part_of_a_summary_is_read_with_a_note():
    report = read(SUMMARY_TEXT.partition("    Loads")[0])
    assert report.profile.metrics["Spin Time"] == 0.75
    assert "figures may be missing" in report.notes[0]


def test_tables_nested_in_a_threading_summary_are_not_taken_for_figures():
    report = read("""\
Elapsed Time: 2.000s
    Paused Time: 0s
Effective CPU Utilization: 50.0% (2.000 out of 4 logical CPUs)
    Wait Time with poor CPU Utilization: 0.300s (90.0% of Wait Time)

        Top Waiting Objects
        Sync Object  Wait Time  Wait Count
        -----------  ---------  ----------
        Mutex 0x1       0.300s           2
    Spin and Overhead Time: 0.100s (2.5% of CPU Time)
    Average Effective CPU Utilization: 2.000 out of 4
""")
    assert list(report.profile.metrics.values()) == [2.0, 0, 50.0, 0.3, 0.1, 2.0]
    assert report.profile.threads == {}


def test_the_reports_of_a_result_combine_without_counting_twice():
    report = combine(map(read, [SUMMARY_CSV, BY_LINE, EVENTS, HOTSPOTS, TOP_DOWN]))
    main = Function("main", UNKNOWN)
    assert (report.kind, report.elapsed, report.profile.metrics["Spin Time"]) == ("top-down", 2.5, 0.75)
    assert report.profile.stacks() == {(main, SOLVE): 3.0, (main, SOLVE, COPY): 0.6, (main, COPY): 0.4}
    assert report.profile.lines == {Line(Function("solve.c", UNKNOWN), "solve.c", 1204): 3.0}
    assert report.profile.function_metrics.keys() == {SOLVE, COPY}
    assert report.profile.function_metrics[COPY].items() >= {"CPI Rate": 0.5, "INST_RETIRED.ANY": 7000}.items()


def test_combining_falls_back_to_the_next_best_report():
    assert combine(map(read, [BY_LINE, EVENTS, HOTSPOTS])).profile.stacks() == read(HOTSPOTS).profile.stacks()
    assert combine(map(read, [SUMMARY_OLD, EVENTS])).profile.stacks() == {(COPY,): 9000}
    with pytest.raises(ValueError, match="no report"):
        combine([])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("name,age\nx,3\n", "not a VTune report"),
        ("war:Column filter is ON.\n", "cut"),
        ("Function,CPU Time\n", "no rows"),
        ("vtune: Error: No luck.\n", "log without a report.*No luck"),
        ("Function,CPU Time\nmain,12.5", "line 2 is cut"),
        (HOTSPOTS_TEXT[:-4] + "\n", "line 5 is cut"),
        (HOTSPOTS[:-20] + "\n", "line 4 is cut"),
        (TOP_DOWN.removesuffix("  memcpy,10.0,0.4\n"), "tree is cut"),
        (TOP_DOWN.replace("\n ", "\n"), "indentation"),
        ("Function Stack,CPU Time:Total\nTotal,100\n", "no column of self time"),
        ("Function;CPU Time\nmain;1,234\n", "decimal comma"),
        ("Function,CPU Time\nmain,1,5\n", "doesn't fit"),
        (HOTSPOTS.replace(",2.0,0.5,", ",,0.5,"), "CPU Time of solve<int, 2> is empty"),
        ("Function,CPU Time,Module\nmain,,app\nf,1.0,app\n", "CPU Time of main is empty"),
        (TOP_DOWN.replace(",0.6", ","), "CPU Time of memcpy is empty"),
        (HOTSPOTS_TEXT.replace("500    1.250s", "  0          "), "CPU Time of memcpy is empty"),
        ("Function,CPU Time\nmain,40.0%\n", "percent"),
        ("Function / Call Stack\tCPU Time\nf\t2s\n  main\t2s\n", "GUI"),
        ("Function,Result 1:CPU Time,Difference:CPU Time\nf,1,1\n", "compares two"),
        ("Index;% CPU Time:Total;CPU Time:Self;CPU Time:Children;Name;Index\n", "gprof-cc"),
    ],
)
def test_what_cannot_be_read_rightly_is_refused_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)


@pytest.mark.parametrize("text", REPORTS, ids=range(len(REPORTS)))
def test_a_cut_in_mid_line_never_gives_a_wrong_number(text):
    def figures(part):
        try:
            profile = read(part).profile
        except ValueError:
            return None
        return sorted(profile.stacks().values()), profile.metrics, profile.function_metrics

    ends = [index + 1 for index, letter in enumerate(text) if letter == "\n"]
    at_line_ends = [None, *(figures(text[:end]) for end in ends)]
    assert [end for end in range(len(text)) if figures(text[:end]) not in at_line_ends] == []


PIECES = [*'\n\t ,;:"-09s²\0', "1e308", "9" * 400, "FUNCTION STACK", "cpu time", "Task Type", "a_mp_" * 2000]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.sampled_from(REPORTS), st.integers(0, 600), st.integers(0, 40), st.lists(st.sampled_from(PIECES), max_size=4))
def test_damage_gives_sane_weights_or_a_value_error(text, start, length, patch):
    start %= len(text)
    try:
        profile = read(text[:start] + "".join(patch) + text[start + length :]).profile
    except ValueError as error:
        assert ";" in str(error), "the message says what to do"
    else:
        assert all(stack and weight > 0 for stack, weight in profile.stacks().items())
