"""The code of the chosen function."""

from playwright.sync_api import expect

from pipeline.profile.model import Frame, Function, Labels, Profile, Site
from pipeline.profile.source import Code
from tests.reports.reading import rows
from tests.reports.results import report, run

MAIN, DOT, COPY = Function("main", "app", "a.c"), Function("dot", "app", "a.c"), Function("memcpy", "libc.so.6")
HOT = '    sum += x[i] * y[i]; // </script><img src="x">'
TEXT = ["double dot() {", "  for (i = 0; i < n; i++)", HOT, "}", "int main() {", "  dot();", "}"]


def measured(params, hot):
    made = Profile()
    made.add([Frame(MAIN, 6), Frame(DOT, 3)], hot, Labels("a"))
    made.add([Frame(MAIN, 6), Frame(DOT, 2)], 1, Labels("b"))
    made.add([Frame(MAIN, 6), Frame(DOT, 3), COPY], 0.5, Labels("b"))
    made.instructions[Site("app 10", 4, (Frame(DOT, 3),), Labels("a"))] = hot
    return run(params, made, elapsed=hot + 1.5)


def code(lines):
    return Code({"a.c": dict(enumerate(lines, 1)), "app 10": {0: "4 10 movsd (%rdi),%xmm0", 4: "4 14 mulsd %xmm1"}})


def listing(page, number=1):
    return rows(page, f"#listings > :nth-child({number})")


def test_lines_and_instructions_have_their_time_and_follow_the_thread(open_page):
    page = open_page(report(measured({}, 3), code_of=lambda runs: code(TEXT)))
    assert listing(page) == [
        ["", "", "1", TEXT[0]],
        ["1.000 s", "1.000 s", "2", TEXT[1].strip()],
        ["3.000 s", "3.500 s", "3", HOT.strip()],
        ["", "", "4", "}"],
    ]
    assert listing(page, 2) == [["", "10", "movsd (%rdi),%xmm0"], ["3.000 s", "14", "mulsd %xmm1  line 3"]]
    assert rows(page, "#lines")[0][:3] == ["a.c:3", "dot", HOT.strip()]
    page.select_option("#lane", "b")
    assert [row[:2] for row in listing(page)[1:3]] == [["1.000 s", "1.000 s"], ["", "0.500 s"]]
    page.click("#functions td:has-text('memcpy')")
    expect(page.locator("#listings")).to_contain_text("No source: it has no line numbers")


def test_two_cases_stand_side_by_side_each_with_its_own_code(open_page):
    texts = {"old": TEXT, "new": [line.replace("sum += x[i] * y[i]", "sum = fma(x[i], y[i], sum)") for line in TEXT]}
    page = open_page(
        report(
            measured({"rev": "old"}, 3),
            measured({"rev": "new"}, 2),
            code_of=lambda runs: code(texts[runs[0].params["rev"]]),
        )
    )
    page.goto(f"{page.url}#case=rev%3Dnew&against=rev%3Dold&function=app!dot")
    expect(page.locator("#listings h4")).to_have_text(["rev=old", "rev=new"])
    assert listing(page, 1)[2] == ["3.000 s", "3.500 s", "3", HOT.strip()]
    assert listing(page, 2)[2] == ["2.000 s", "2.500 s", "3", texts["new"][2].strip()]
    old, new = (one.bounding_box() for one in page.locator("#listings h4").all())
    assert old["y"] == new["y"]


def test_a_long_function_folds_its_cold_lines(open_page):
    long = [*TEXT[:3], *(f"  step({number});" for number in range(40)), "}"]
    page = open_page(report(measured({}, 3), code_of=lambda runs: code(long)))
    assert [row[-1] for row in listing(page)[3:]] == ["step(0);", "step(1);", "⋯"]
    page.check("#cold")
    page.reload()
    assert len(listing(page)) == len(long)


def test_lines_without_text_keep_their_time_and_say_why(open_page):
    page = open_page(report(measured({}, 3), code_of=lambda runs: Code(why_not="`show-source: false` says so.")))
    expect(page.locator("#listings p")).to_have_text("show-source: false says so.")
    assert listing(page) == [["1.000 s", "1.000 s", "2", ""], ["3.000 s", "3.500 s", "3", ""]]
