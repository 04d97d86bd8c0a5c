// A table that is wider than its box scrolls sideways. A number that an edge cuts would be misread, so it is blanked.

const resizes = new ResizeObserver((entries) => entries.forEach(({ target }) => blankCutNumbers(target)));

/** @param {HTMLElement} table */
export function keepNumbersWhole(table) {
  const box = /** @type {HTMLElement} */ (table.parentElement);
  box.onscroll = () => blankCutNumbers(box);
  // Firefox would make the box a tab stop of its own.
  box.tabIndex = -1;
  // Observing anew reports once, after the layout, so drawing forces none.
  resizes.unobserve(box);
  resizes.observe(box);
}

/** @param {Element} box */
function blankCutNumbers(box) {
  const rows = [...box.querySelectorAll("tr")];
  const [first, ...others] = [...(rows[0]?.cells ?? [])];
  if (!first) return;
  const { left, right } = box.getBoundingClientRect();
  const start = getComputedStyle(first).position === "sticky" ? first.getBoundingClientRect().right : left;
  const edges = [first, ...others].map((cell) => cell.getBoundingClientRect());
  const isCut = edges.map((edge, at) => at > 0 && (edge.left < start - 4 || edge.right > right + 4));
  for (const row of rows) [...row.cells].forEach((cell, at) => cell.classList.toggle("cut", isCut[at]));
}
