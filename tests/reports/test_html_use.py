"""Links, the keyboard, narrow screens and awkward plots."""

import pytest
from playwright.sync_api import expect

from tests.reports.reading import expect_width, frame, plots_module
from tests.reports.results import against, repeated, report, run

COMPUTE = "LAMMPS_NS::PairLJCutCoulLongSoft<double, std::allocator<double> >::compute(int, int)"

# The part of each number and each name's last part that a reader can see is all of it, or nothing.
CUT_TEXT = """() => [...document.querySelectorAll("td.number, table .fitted .last")].filter((part) => {
    if (!part.checkVisibility() || getComputedStyle(part).color === "rgba(0, 0, 0, 0)") return false;
    if (part.matches(".last")) return part.scrollWidth > part.clientWidth;
    const range = new Range();
    range.selectNodeContents(part);
    const [text, box] = [range, part.closest(".scroll")].map((one) => one.getBoundingClientRect());
    const name = part.closest("#heat tr")?.cells[0].getBoundingClientRect();
    return text.width && (text.left < (name?.right ?? box.left) || text.right > box.right);
}).map((part) => part.textContent)"""


@pytest.fixture(scope="module")
def matrix():
    def stacks(way, size):
        return {f"main;solve;{COMPUTE}": 0.615 * size * (1 + (way == "new")), "main;load": 0.2} | {
            f"main;solve;step{n}": 0.001 for n in range(30)
        }

    cases = [({"way": way, "size": str(size)}, stacks(way, size)) for way in ("old", "new") for size in range(1, 8)]
    runs = [one for params, weights in cases for one in repeated(params, weights, metrics={"rate": 5})[:3]]
    return report(*runs, settings=against(way="old"))


def view_of(page):
    controls = "all => all.map(one => one.type === 'checkbox' ? one.checked : one.value)"
    return {
        "controls": page.locator("select, input").evaluate_all(controls),
        "frames": page.locator("#flame g").evaluate_all("all => all.map(one => one.getAttribute('name'))"),
        "texts": page.locator(".picked, figure h3, #heat, #callers, #changes-note, #matches").all_text_contents(),
    }


def test_a_reload_a_link_and_going_back_give_the_same_view(open_page, matrix):
    page = open_page(matrix)
    steps = [
        lambda: page.select_option("#case", label="way=new, size=3"),
        lambda: page.select_option("#measure", label="rate"),
        lambda: page.check("#shares"),
        lambda: page.select_option("#against", label="way=old, size=2"),
        lambda: page.check("#inverted"),
        lambda: frame(page, COMPUTE).click(),
        lambda: page.locator("#search").press_sequentially("lve"),
    ]
    views = [view_of(page)]
    for step in steps:
        step()
        assert view_of(page) not in views
        views.append(view_of(page))
    page.reload()
    assert view_of(page) == views[-1]
    for earlier in reversed(views[:-1]):
        link = page.evaluate("""() => new Promise((done) => {
            const link = location.href;
            addEventListener("popstate", () => done(link), { once: true });
            history.back();
        })""")
        assert view_of(page) == earlier
    page.click("nav a:text-is('Profile')")
    page.goto(link)
    page.click("nav a:text-is('Profile')")
    link = page.url
    page.goto("about:blank")
    page.goto(link)
    assert view_of(page) == views[1]
    expect(page.locator("#flame")).to_be_in_viewport()


def test_a_link_to_what_the_page_lacks_gives_the_default_view(open_page, matrix):
    page = open_page(matrix)
    default = view_of(page)
    page.goto(f"{page.url}#case=x&against=%&zoom=1.2&function=y&measure=z&section=[&other=1")
    page.reload()
    assert view_of(page) == default


def test_the_keyboard_alone_reaches_the_heat_map_the_graph_and_the_callers(open_page, matrix):
    page = open_page(matrix)
    stops = []
    while "origin" not in stops:
        page.keyboard.press("Tab")
        stops.append(page.evaluate("document.activeElement.closest('[id]:not(#rerun)').id"))
    parts = ["cases", "comparison", "changes", "heat", "flame", "functions", "callers", "callees"]
    assert [stop for stop in stops if stop in parts] == parts

    def press(part, *keys):
        page.focus(f"{part} [tabindex='0']")
        for key in keys:
            page.keyboard.press(key)

    press("#cases", "ArrowUp", "ArrowUp")
    expect(page.locator("#cases .picked")).to_be_focused()
    page.select_option("#case", label="way=old, size=1")
    press("#heat", "ArrowRight", "ArrowDown", "Enter")
    expect(page.locator("#case :checked")).to_have_text("way=old, size=2")
    expect(page.locator("#function-name")).to_have_text("load")
    press("#flame", "ArrowDown", "ArrowDown", "ArrowRight", "ArrowLeft", "Enter")
    expect_width(page, "solve", 1)
    expect(page.locator("#flame g[name=solve]")).to_be_focused()
    press("#callees", "ArrowDown", "Enter")
    expect(page.locator("#function-name")).to_have_text("step0")
    press("#callers", "Enter", "Enter")
    expect(page.locator("#function-name")).to_have_text("main")
    expect(page.locator("#callers tbody tr")).to_be_focused()
    press("#functions", "ArrowUp", "Enter")
    expect(page.locator("#functions [aria-sort] button")).to_be_focused()


@pytest.mark.parametrize("width", [390, 1024])
def test_a_narrow_page_shows_whole_numbers_lines_and_last_parts_of_names(open_page, matrix, width):
    page = open_page(matrix)
    page.set_viewport_size({"width": width, "height": 800})
    for position in 0, 45, 9999:
        page.locator(".scroll").evaluate_all("(all, left) => all.forEach(box => box.scrollLeft = left)", position)
        page.wait_for_function(f"() => !({CUT_TEXT})().length", timeout=10_000)
    page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth", timeout=10_000)
    scrolling = "all => all.filter(one => one.scrollHeight > one.clientHeight + 1).map(one => one.outerHTML)"
    assert page.locator(".scroll, dl, pre").evaluate_all(scrolling) == []
    for place in "#functions", "#heat", "#flame":
        expect(page.locator(f"{place} .last:text-is('compute')")).to_be_visible()


def axes(page):
    """The labels of the first plot's axes, and the least distance between two of its points in pixels."""
    return plots_module(page).evaluate("""({ plots: [plot] }) => ({
        x: plot.axes[0]._values,
        y: plot.axes[1]._values,
        apart: Math.min(...d3.pairs(plot.data[0].map(x => plot.valToPos(x, "x")), (a, b) => b - a)),
    })""")


def test_plots_of_huge_tiny_and_far_spread_values_have_readable_axes(open_page):
    sizes = [4**power for power in range(3, 10)]
    figures = ({"huge": 1e11 * n, "tiny": 1e-10 * n} for n in range(1, 8))
    runs = [run({"size": str(n)}, elapsed=n / 1e4, metrics=one) for n, one in zip(sizes, figures, strict=True)]
    page = open_page(report(*runs))
    drawn = axes(page)
    assert (drawn["x"], drawn["y"]) == (list(map(str, sizes)), ["0.01 s", "0.1 s", "1 s", "10 s"])
    assert drawn["apart"] > 50
    expect(page.locator("figure")).to_contain_text("size and values on a log scale")
    page.select_option("#measure", label="huge")
    assert axes(page)["y"] == ["0", "2e11", "4e11", "6e11"]
    page.select_option("#measure", label="tiny")
    assert axes(page)["y"] == ["0", "2e-10", "4e-10", "6e-10"]


@pytest.mark.parametrize("start", ["clang-17 -march=v", "/opt/compilers/gcc-13.2/bin/g++ -march=native -O"])
def test_every_long_label_of_a_plot_shows(open_page, start):
    labels = [f"{start}{n}" for n in range(5)]
    page = open_page(report(*(run({"cc": label}, elapsed=1) for label in labels)))
    assert (page.locator("figure li").all_inner_texts() or axes(page)["x"]) == labels
    assert None not in axes(page)["x"]
