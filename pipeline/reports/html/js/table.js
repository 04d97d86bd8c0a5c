// A sortable table. Its box is hidden while it has no rows.
"use strict";

// A column has a `title`, a `value` to sort by, and maybe a `kind` and a `show` that turns a value into a cell.
// A column without any value is left out. The order that the reader chose outlasts new rows.
function drawTable(table, allColumns, rows, { most = 100, onPick, classOf } = {}) {
  const columns = allColumns.filter(({ value }) => rows.some((row) => value(row) != null));
  const idOf = (column) => allColumns.indexOf(column) + column.title;

  function heading(column) {
    const cell = element("th", { className: column.kind ?? "" });
    if (!column.title) return cell;
    const order = table.order?.id === idOf(column) ? table.order : null;
    if (order) cell.ariaSort = order.falling ? "descending" : "ascending";
    const onclick = () => {
      table.order = { id: idOf(column), falling: order ? !order.falling : column.kind?.includes("number") };
      draw();
      table.querySelector("[aria-sort] button").focus({ preventScroll: true });
    };
    cell.append(element("button", { onclick }, column.title));
    return cell;
  }

  function line(row) {
    const cells = columns.map(({ value, show = String, kind = "" }) => {
      const content = value(row) == null ? "" : show(value(row), row);
      return element("td", { className: kind, title: kind.includes("name") ? content : "" }, content);
    });
    const made = element("tr", { className: classOf?.(row) ?? "", row }, ...cells);
    if (!onPick) return made;
    const onkeydown = (event) => {
      const next = { ArrowDown: made.nextSibling, ArrowUp: made.previousSibling, Enter: made }[event.key];
      if (!next) return;
      event.preventDefault();
      next.focus();
      next.click();
    };
    return Object.assign(made, { tabIndex: 0, onclick: () => onPick(row), onkeydown });
  }

  function sorted() {
    const column = columns.find((one) => idOf(one) === table.order?.id);
    if (!column) return rows;
    const { compare } = new Intl.Collator("en", { numeric: true });
    const sign = table.order.falling ? -1 : 1;
    return rows.toSorted((first, second) => {
      const [a, b] = [column.value(first), column.value(second)];
      if (a == null || b == null) return (a == null) - (b == null);
      return sign * (typeof a === "number" ? a - b : compare(a, b));
    });
  }

  function showMore() {
    most *= 5;
    draw();
  }

  function draw() {
    const more = element("button", { onclick: showMore }, "Show more");
    table.replaceChildren(
      element(
        "caption",
        { className: "note", hidden: rows.length <= most },
        `Showing ${figure(most)} of ${figure(rows.length)}. `,
        more,
      ),
      element("thead", {}, element("tr", {}, ...columns.map(heading))),
      element("tbody", {}, ...sorted().slice(0, most).map(line)),
    );
    table.markPicked?.();
  }

  table.closest(".box").hidden = !rows.length;
  draw();
}

// Marks rows in place, which keeps the focus and the scroll position.
function markRows(table, isPicked) {
  table.markPicked = () => {
    for (const line of table.tBodies[0].rows) line.classList.toggle("picked", isPicked(line.row));
  };
  table.markPicked();
  scrollToPicked(table);
}

// Within the table's own box. `scrollIntoView` would move the page too.
function scrollToPicked(table) {
  const [box, picked] = [table.parentNode, table.querySelector(".picked")];
  if (!picked) return;
  const [outer, inner] = [box, picked].map((one) => one.getBoundingClientRect());
  if (inner.top < outer.top || inner.top > outer.bottom) box.scrollTop += inner.top - outer.top - outer.height / 2;
  if (inner.right < outer.left || inner.left > outer.right) box.scrollLeft += inner.left - outer.left - outer.width / 2;
}

const numberColumn = (title, value, show = figure, kind = "") => ({ title, value, show, kind: `number ${kind}` });
const barColumn = (parts) => ({ title: "", kind: "chart", value: parts, show: (value) => bar(...value) });
const nameColumn = (title, frameOf = (row) => row.frame) => ({
  title,
  kind: "name",
  value: (row) => nameOf(frameOf(row)),
});
const frameColumns = [
  { title: "function", kind: "name", value: (row) => FRAMES[row.frame][0] },
  { title: "module", kind: "name module note", value: (row) => FRAMES[row.frame][1] || null },
];
