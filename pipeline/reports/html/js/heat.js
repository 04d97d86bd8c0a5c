// The heat map: the self weight of the hottest functions in each case.
import { drawWithFocus } from "page/keyboard.js";
import { fittedName, linkName, nameOf } from "page/names.js";
import { CASES, DATA, FRAMES, hasOkProfile, weightsOf } from "page/profile.js";
import { keepNumbersWhole } from "page/sideways.js";
import { goTo, state } from "page/state.js";
import { byId, element, figure, inUnit, percent } from "page/text.js";
import { selectedCase } from "page/view.js";

const HEAT_ROWS = 15;
const HEAT_COLUMNS = 48;

export function drawHeat() {
  const [all, selected] = [CASES.filter(hasOkProfile), selectedCase()];
  byId("across").hidden = all.length < 2;
  if (all.length < 2) return;
  const position = all.findIndex((one) => one === selected);
  const start = Math.floor(Math.max(0, position) / HEAT_COLUMNS) * HEAT_COLUMNS;
  const cases = all.slice(start, start + HEAT_COLUMNS);
  const selves = cases.map(({ profile }) => new Map(profile.functions.map(([frame, self]) => [frame, self])));
  const { unit } = cases[0].profile;
  // Weights in different units have no common scale.
  const byShare = Boolean(state.shares) || cases.some(({ profile }) => profile.unit !== unit);
  const frames = hottestFrames(cases);
  const heat = frames.map((frame) =>
    cases.map((one, at) => (selves[at].get(frame) ?? 0) / (byShare ? one.profile.total : 1)),
  );
  const most = Math.max(...heat.flat());
  const format = byShare ? percent : inUnit(["seconds", "bytes"].includes(unit) ? unit : "", most);

  const headings = DATA.axes.map((axis, index) => {
    const cells = cases.map((one) =>
      element("th", { className: `number ${one === selected ? "picked" : ""}` }, one.params[index]),
    );
    return element("tr", {}, element("th", { className: "name", title: axis }, axis), ...cells);
  });
  const rows = frames.map((frame, index) => {
    const cells = cases.map((one, at) => {
      const [value, className] = [heat[index][at], `number ${one === selected ? "of-picked" : ""}`];
      const onclick = () => goTo("explorer", { case: one.label, function: linkName(frame), zoom: "" });
      const style = `background: color-mix(in srgb, var(--heat) ${100 * Math.sqrt(value / most)}%, transparent)`;
      return element("td", { className, title: one.title, style, onclick, tabIndex: -1 }, value ? format(value) : "");
    });
    const name = element("th", { className: "name", title: FRAMES[frame].join(" in ") }, fittedName(nameOf(frame)));
    return element("tr", {}, name, ...cells);
  });
  const table = byId("heat");
  drawWithFocus(table, [".of-picked"], () =>
    table.replaceChildren(element("thead", {}, ...headings), element("tbody", {}, ...rows)),
  );
  keepNumbersWhole(table);
  scrollToPicked(table);
  byId("heat-weight").textContent = `Self weight in ${weightsOf(cases)}, summed over threads.`;
  byId("heat-note").textContent =
    all.length > cases.length ? `The ${cases.length} of ${figure(all.length)} cases around the selected one.` : "";
}

// Only the table's own box is scrolled, whereas `scrollIntoView` would move the page too.
/** @param {HTMLElement} table */
function scrollToPicked(table) {
  const [box, picked] = [table.parentElement, table.querySelector(".picked")];
  if (!box || !picked) return;
  const [outer, inner] = [box, picked].map((one) => one.getBoundingClientRect());
  if (inner.right > outer.right || inner.left < outer.left + outer.width / 2)
    box.scrollBy(inner.right - outer.right + 1, 0);
}

// Functions rank by their largest share in any case, so that a short case's hot spot is not crowded out.
/** @param {ProfiledCase[]} cases */
function hottestFrames(cases) {
  const shares = cases.flatMap(({ profile }) =>
    profile.functions.slice(0, HEAT_ROWS).map(([frame, self]) => ({ frame, share: self / profile.total })),
  );
  const ranked = d3.sort(shares, ({ share }) => -share).filter(({ share }, _, all) => share >= all[0].share / 100);
  return [...new Set(ranked.map(({ frame }) => frame))].slice(0, HEAT_ROWS);
}
