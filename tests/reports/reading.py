"""What a reader sees on the page."""


def rows(page, table):
    # The parts of a name are separate boxes, between which `innerText` would put a break.
    text = "cell.matches('.name') ? cell.textContent : cell.innerText.replaceAll('\\n', ' ')"
    cells = f"rows => rows.map(row => [...row.cells].map(cell => ({text}).trim()))"
    return page.locator(f"{table} tbody:not(.pinned) tr").evaluate_all(cells)


def names(page, table):
    return [row[0] for row in rows(page, table)]


def frame(page, name):
    return page.locator(f'#flame g[name="{name}"] rect')


def expect_width(page, name, share):
    page.wait_for_function(
        """([name, share]) => {
            const width = document.querySelector(`#flame g[name="${name}"] rect`).getBoundingClientRect().width;
            return Math.abs(width / document.querySelector("#flame").clientWidth - share) < 0.005;
        }""",
        arg=[name, share],
        timeout=10_000,
    )


def plots_module(page):
    return page.evaluate_handle("import('page/plots.js')")


def plotted(page):
    """The values of each plot's lines, by its title."""
    return plots_module(page).evaluate(
        """({ plots }) => Object.fromEntries(
            plots.map(plot => [plot.root.closest('figure').firstChild.innerText, plot.data.slice(1)])
        )"""
    )
