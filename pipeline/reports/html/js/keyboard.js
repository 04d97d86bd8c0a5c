// A table, the heat map or the graph is one tab stop. Arrows move between its parts that have a `tabindex`.

/** @type {Record<string, [across: number, down: number]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @type {(host: HTMLElement) => HTMLElement[]} */
const partsOf = (host) => [...host.querySelectorAll("[tabindex]")].map((part) => /** @type {HTMLElement} */ (part));

// Drawing replaces the parts, so the focus moves to the first match of `selectors`, which also becomes the tab stop.
/** @type {(host: HTMLElement, selectors: string[], draw: () => void) => void} */
export function drawWithFocus(host, selectors, draw) {
  const hadFocus = host.contains(document.activeElement);
  draw();
  const parts = partsOf(host);
  const stop = selectors.map((selector) => parts.find((part) => part.matches(selector))).find(Boolean) ?? parts[0];
  if (stop) stop.tabIndex = 0;
  if (hadFocus) stop?.focus({ preventScroll: true });
  host.onkeydown = (event) => onKey(host, event);
  host.addEventListener("focusin", moveTabStop);
}

/** @param {FocusEvent} event */
function moveTabStop({ currentTarget, target }) {
  for (const part of partsOf(/** @type {HTMLElement} */ (currentTarget))) {
    if (part === target || !part.tabIndex) part.tabIndex = part === target ? 0 : -1;
  }
}

/** @type {(host: HTMLElement, event: KeyboardEvent) => void} */
function onKey(host, event) {
  const from = /** @type {HTMLElement} */ (event.target);
  const click = (/** @type {Element} */ part) => part.dispatchEvent(new MouseEvent("click", { bubbles: true }));
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key in ARROWS) {
    const next = nearest(from, partsOf(host), ARROWS[event.key]);
    next?.focus();
    // In a table with a selected row, the selection follows the focus.
    if (next?.ariaSelected === "false") click(next);
  } else if (["Enter", " "].includes(event.key) && !from.matches("a, button")) click(from);
  else return;
  event.preventDefault();
}

// Of the parts that lie equally near in that direction, it is the one that shares the most width.
/** @type {(from: HTMLElement, parts: HTMLElement[], direction: [number, number]) => HTMLElement | undefined} */
function nearest(from, parts, [across, down]) {
  const here = from.getBoundingClientRect();
  const ahead = parts.flatMap((part) => {
    const there = part.getBoundingClientRect();
    const gap = Math.round(Math.max(there.top - here.bottom, here.top - there.bottom));
    const shared = Math.min(here.right, there.right) - Math.max(here.left, there.left);
    const step = across * (there.left - here.left) + down * (there.top - here.top);
    const isInRow = gap < -2;
    const isAhead = there.width && step > 0 && isInRow === Boolean(across);
    return isAhead ? { part, distance: across ? step : gap, shared } : [];
  });
  return d3.least(ahead, (a, b) => a.distance - b.distance || b.shared - a.shared)?.part;
}
