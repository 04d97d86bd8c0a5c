// A sortable table, and the columns that several tables have. A table's box is hidden while it has no rows.
import { FRAMES, nameOf } from "page/profile.js";
import { bar, byId, element, figure, inUnit, signed, span } from "page/text.js";

// The reader's sort order and selection are kept when a table gets new rows.
const states = /** @type {Record<string, TableState>} */ ({});

/** @type {<Row>(id: string, rows: Row[], options: TableOptions<Row>, columns: Column<NoInfer<Row>>[]) => void} */
export function drawTable(id, rows, { most = 100, onPick, isNoise }, allColumns) {
  const [table, state] = [byId(id), (states[id] ??= { rows: [] })];
  const keyed = allColumns.map((column, index) => ({ ...column, key: index + column.title }));
  const columns = keyed.filter(({ value }) => rows.some((row) => value(row) != null));

  /** @param {(typeof columns)[number]} column */
  function heading({ key, title, kind = "" }) {
    const order = state.order?.column === key ? state.order : null;
    const onclick = () => {
      state.order = { column: key, descending: order ? !order.descending : kind.includes("number") };
      draw();
      /** @type {HTMLElement} */ (table.querySelector("[aria-sort] button")).focus({ preventScroll: true });
    };
    const ariaSort = order && (order.descending ? "descending" : "ascending");
    return element("th", { className: kind, ariaSort }, title && element("button", { onclick }, title));
  }

  /** @param {(typeof rows)[number]} row */
  function line(row) {
    const cells = columns.map(({ value, show = String, kind = "" }) => {
      const content = value(row) == null ? "" : show(value(row), row);
      return element("td", { className: kind, title: kind.includes("name") ? String(content) : "" }, content);
    });
    const made = element("tr", { className: isNoise?.(row) ? "noise" : "" }, ...cells);
    if (!onPick) return made;
    made.onkeydown = (event) => {
      const next = { ArrowDown: made.nextSibling, ArrowUp: made.previousSibling, Enter: made }[event.key];
      if (!(next instanceof HTMLElement)) return;
      event.preventDefault();
      next.focus();
      next.click();
    };
    return Object.assign(made, { tabIndex: 0, onclick: () => onPick(row) });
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
    most *= 5;
    draw();
  }

  function draw() {
    const shown = (state.rows = sorted().slice(0, most));
    const more = element("button", { onclick: showMore }, "Show more");
    const count = `Showing ${figure(most)} of ${figure(rows.length)}. `;
    table.replaceChildren(
      element("caption", { className: "note", hidden: rows.length <= most }, count, more),
      element("thead", {}, element("tr", {}, ...columns.map(heading))),
      element("tbody", {}, ...shown.map(line)),
    );
    if (state.isPicked) markRows(id, state.isPicked);
  }

  table.closest(".box")?.toggleAttribute("hidden", !rows.length);
  draw();
}

// Rows are marked in place, because a redraw would lose the focus and the scroll position.
/** @type {(id: string, isPicked: (row: any) => boolean) => void} */
function markRows(id, isPicked) {
  const lines = byId(id).querySelectorAll("tbody tr");
  states[id].rows.forEach((row, index) => lines[index].classList.toggle("picked", isPicked(row)));
}

/** @type {typeof markRows} */
export function pickRow(id, isPicked) {
  states[id].isPicked = isPicked;
  markRows(id, isPicked);
  scrollToPicked(id);
}

// Only the table's own box is scrolled, whereas `scrollIntoView` would move the page too.
/** @param {string} id */
export function scrollToPicked(id) {
  const [box, picked] = [byId(id).parentElement, byId(id).querySelector(".picked")];
  if (!box || !picked) return;
  const [outer, inner] = [box, picked].map((one) => one.getBoundingClientRect());
  if (inner.top < outer.top || inner.top > outer.bottom) box.scrollTop += inner.top - outer.top - outer.height / 2;
  if (inner.right < outer.left || inner.left > outer.right) box.scrollLeft += inner.left - outer.left - outer.width / 2;
}

/** @type {<Row>(title: string, value: NumberOf<Row>, show?: ShowNumber<Row>, kind?: string) => Column<Row>} */
export const numberColumn = (title, value, show = figure, kind = "") => ({
  title,
  value,
  show,
  kind: `number ${kind}`,
});

/** @type {<Row>(key: string, value: NumberOf<Row>, unit: string, isNoise: (row: Row) => boolean) => Column<Row>} */
export const changeColumn = (key, value, unit, isNoise) =>
  numberColumn(`${key} change`, value, (change, row) =>
    span(isNoise(row) ? "noise" : "", signed(inUnit(unit))(change)),
  );

/** @type {<Row>(parts: (row: Row) => BarPart[], kind?: string) => Column<Row>} */
export const barColumn = (parts, kind = "chart") => ({ title: "", kind, value: parts, show: bar });

/** @type {(title: string) => Column<{ frame: Maybe<Frame> }>} */
export const nameColumn = (title) => ({
  title,
  kind: "name",
  value: ({ frame }) => (frame == null ? null : nameOf(frame)),
});

/** @type {Column<{ frame: Frame }>[]} */
export const frameColumns = [
  { title: "function", kind: "name", value: (row) => FRAMES[row.frame][0] },
  { title: "module", kind: "name module note", value: (row) => FRAMES[row.frame][1] || null },
];
