// A sortable table, and the columns that several tables have. A table's box is hidden while it has no rows.
import { drawWithFocus } from "page/keyboard.js";
import { fittedName, fittedPath, nameOf } from "page/names.js";
import { FRAMES } from "page/profile.js";
import { keepNumbersWhole } from "page/sideways.js";
import { bar, byId, element, figure, inUnit, signed, span } from "page/text.js";

// The reader's sort order and count of rows are kept when a table gets new rows.
const states = /** @type {Record<string, TableState>} */ ({});

/** @type {<Row>(id: string, rows: Row[], options: TableOptions<Row>, columns: Column<NoInfer<Row>>[]) => void} */
export function drawTable(id, rows, { most = 8, unit = "", onPick, isPicked, isNoise }, allColumns) {
  const [table, state] = [byId(id), (states[id] ??= { most })];
  const keyed = allColumns.map((column, index) => ({ ...column, key: index + column.title }));
  const columns = keyed.filter(({ value }) => rows.some((row) => value(row) != null));
  const amounts = columns.filter(({ kind }) => kind?.includes("amount"));
  const largest = d3.max(amounts, ({ value }) => d3.max(rows, (row) => Math.abs(Number(value(row) ?? 0))));
  const amount = inUnit(unit, largest);

  /** @param {(typeof columns)[number]} column */
  function heading({ key, title, kind = "" }) {
    const order = state.order?.column === key ? state.order : null;
    const onclick = () => {
      state.order = { column: key, descending: order ? !order.descending : kind.includes("number") };
      draw("[aria-sort] button");
    };
    const ariaSort = order && (order.descending ? "descending" : "ascending");
    return element("th", { className: kind, ariaSort }, title && element("button", { onclick, tabIndex: -1 }, title));
  }

  /** @param {(typeof rows)[number]} row */
  function line(row) {
    const cells = columns.map(({ value, show = String, kind = "" }) => {
      const content = value(row) == null ? "" : show(value(row), row, amount);
      return element("td", { className: kind, title: kind.includes("name") ? String(value(row) ?? "") : "" }, content);
    });
    const made = element("tr", { className: isNoise?.(row) ? "noise" : "" }, ...cells);
    if (isPicked) made.ariaSelected = String(made.classList.toggle("picked", isPicked(row)));
    return onPick ? Object.assign(made, { tabIndex: -1, onclick: () => onPick(row) }) : made;
  }

  function sorted() {
    const column = columns.find(({ key }) => key === state.order?.column);
    if (!column) return rows;
    const { compare } = new Intl.Collator("en", { numeric: true });
    const sign = state.order?.descending ? -1 : 1;
    return rows.toSorted((first, second) => {
      const [a, b] = [column.value(first), column.value(second)];
      if (a == null || b == null) return Number(a == null) - Number(b == null);
      return sign * (typeof a === "number" ? a - Number(b) : compare(String(a), String(b)));
    });
  }

  function showMore() {
    const firstNew = `tbody:last-child tr:nth-child(${state.most + 1})`;
    state.most *= 5;
    draw(firstNew);
  }

  // A picked row that lies past the end is shown above the others.
  function draw(focus = ".picked") {
    const all = sorted();
    const pinned = isPicked ? all.slice(state.most).filter(isPicked) : [];
    const more = element("button", { onclick: showMore, tabIndex: -1 }, "Show more");
    const count = `Showing ${figure(state.most)} of ${figure(rows.length)}. `;
    drawWithFocus(table, [focus, "tbody tr"], () =>
      table.replaceChildren(
        ...(rows.length > state.most ? [element("caption", { className: "note" }, count, more)] : []),
        element("thead", {}, element("tr", {}, ...columns.map(heading))),
        ...pinned.map((row) => element("tbody", { className: "pinned" }, line(row))),
        element("tbody", {}, ...all.slice(0, state.most).map(line)),
      ),
    );
    keepNumbersWhole(table);
  }

  table.role = onPick ? "grid" : null;
  table.closest(".box")?.toggleAttribute("hidden", !rows.length);
  draw();
}

/** @type {<Row>(title: string, value: NumberOf<Row>, show?: ShowNumber<Row>, kind?: string) => Column<Row>} */
export const numberColumn = (title, value, show = figure, kind = "") => ({
  title,
  value,
  show,
  kind: `number ${kind}`,
});

// All amounts of a table are shown in one multiple of its `unit`.
/** @type {typeof numberColumn} */
export const amountColumn = (title, value, show = (one, _, amount) => amount(one), kind = "") =>
  numberColumn(title, value, show, `amount ${kind}`);

/** @type {<Row>(title: string, value: NumberOf<Row>, isNoise: (row: Row) => boolean) => Column<Row>} */
export const changeColumn = (title, value, isNoise) =>
  amountColumn(title, value, (change, row, amount) => span(isNoise(row) ? "noise" : "", signed(amount)(change)));

/** @type {<Row>(parts: (row: Row) => BarPart[], kind?: string) => Column<Row>} */
export const barColumn = (parts, kind = "chart") => ({ title: "", kind, value: parts, show: bar });

/** @type {<Row>(title: string, value: (row: Row) => Maybe<string>) => Column<Row>} */
export const fittedColumn = (title, value) => ({ title, value, show: fittedName, kind: "name" });

/** @type {(title: string) => Column<{ frame: Maybe<Frame> }>} */
export const nameColumn = (title) => fittedColumn(title, ({ frame }) => (frame == null ? null : nameOf(frame)));

/** @type {Column<{ frame: Frame }>[]} */
export const frameColumns = [
  fittedColumn("function", (row) => FRAMES[row.frame][0]),
  { title: "module", kind: "name module note", value: (row) => FRAMES[row.frame][1] || null, show: fittedPath },
];
