// The flame graph, with the root on top and each frame as wide as its weight.
import { drawWithFocus } from "page/keyboard.js";
import { fittedName, hash, linkName, STAND_INS } from "page/names.js";
import { FRAMES } from "page/profile.js";
import { bind, state, update } from "page/state.js";
import { byId, figure, inUnit, percent, signed } from "page/text.js";
import { cutThinRows, visibleTree, zoomTo } from "page/tree.js";
import { view, watchProfile } from "page/view.js";

const NARROWEST_PIXELS = 2;
const NARROWEST_LABEL_PIXELS = 35;
const HINT = "Point at a frame for its figures, and click it to zoom. Arrow keys and Enter do the same.";
let drawnWidth = 0;

/** @type {(selector: string) => FlameParts} */
const flameParts = (selector) => d3.selectAll(`#flame ${selector}`);

/** @param {ProfileView} shown */
function drawFlame(shown) {
  const { stacks, difference, matching } = shown;
  const [host, inverted] = [byId("flame"), Boolean(state.inverted)];
  const width = (drawnWidth = host.clientWidth);
  const { root, focus } = visibleTree(stacks, state.zoom, inverted, NARROWEST_PIXELS / width);
  // A match must not hide in the rows that are cut.
  const cut = state.deep || matching ? 0 : cutThinRows(focus);
  const describe = (/** @type {TreeNode} */ node) => describeFrame(node, shown, inverted);
  const showDetails = (/** @type {Maybe<string>} */ text) =>
    (byId("frame-details").textContent = text ?? (focus.parent ? describe(focus) : HINT));
  /** @param {TreeNode} node */
  function color(node) {
    if (!node.parent || node.isFolded) return "var(--line)";
    return matching?.has(node.frame) ? "var(--match)" : (difference?.color ?? frameColor)(node);
  }
  const chart = flamegraph
    .default()
    .width(width)
    .cellHeight(20)
    .inverted(true)
    .selfValue(true)
    .getValue((node) => (node.above ? 0 : Math.max(0, node.weight - d3.sum(node.children, (child) => child.weight))))
    .transitionDuration(0)
    .setColorMapper(({ data }) => color(data))
    .setLabelHandler(({ data }) => describe(data))
    .setDetailsHandler(showDetails);

  drawWithFocus(host, [".zoomed"], () => {
    host.replaceChildren();
    d3.select(host).datum(root).call(chart);
    // The library's own zoom is replaced, because it knows only the frames that are drawn.
    flameParts("g")
      .attr("tabindex", -1)
      .attr("role", "button")
      .classed("fade", ({ data }) => Boolean(data.above))
      .classed("zoomed", ({ data }) => data === focus)
      .classed("unproven", ({ data }) => Boolean(data.parent && difference?.isUnproven(data, inverted)))
      .on("click", (_, { data }) => zoom(data))
      .on("focus", (_, { data }) => showDetails(data === root ? null : describe(data)));
  });
  // The library lets each frame grow and get its label later, even when the transition duration is zero.
  flameParts("rect")
    .interrupt()
    .attr("width", ({ x0, x1 }) => (x1 - x0) * width);
  flameParts("div")
    .interrupt()
    .filter(({ x0, x1 }) => (x1 - x0) * width >= NARROWEST_LABEL_PIXELS)
    .append(({ data }) => fittedName(data.name));
  showDetails(null);
  outlinePicked();
  byId("reset-zoom").disabled = !state.zoom;
  byId("deep-label").hidden = !cut && !state.deep;
  byId("deep-rows").textContent = cut ? `Show ${figure(cut)} deeper rows` : "Show the deeper rows";
}

// The frame moves up to the graph's first rows, and the page follows it.
/** @param {TreeNode} node */
function zoom(node) {
  update({ zoom: zoomTo(node), ...(node.parent && { function: linkName(node.frame) }) });
  const [graph, toolbar] = [byId("flame"), byId("toolbar")].map((one) => one.getBoundingClientRect());
  if (graph.top < Math.max(0, toolbar.bottom)) byId("explorer").scrollIntoView();
}

const outlinePicked = () =>
  flameParts("g").classed("marked", ({ data }) => Boolean(state.function) && data.frame === view?.picked.frame);

/** @type {(node: TreeNode, view: ProfileView, inverted: boolean) => string} */
function describeFrame(node, { profile, difference }, inverted) {
  const { frame, now, before, parent } = node;
  const [name, module] = FRAMES[frame] ?? [node.name];
  const amount = inUnit(profile.unit, Math.max(now, before));
  const unproven = parent && difference?.isUnproven(node, inverted) ? ", not proven" : "";
  const self = parent && !inverted ? `, self ${amount(node.self)}` : "";
  const figures = difference
    ? `${amount(before)} → ${amount(now)}, ${signed(amount)(now - before)}${unproven}`
    : `${amount(now)}, ${percent(now / profile.total)}`;
  const remark = STAND_INS.get(name) ?? module;
  return `${figures}${self} · ${name}${remark ? ` (${remark})` : ""}`;
}

// The hue is a hash of the module and the name, so that a function keeps its colour from case to case.
/** @param {TreeNode} node */
function frameColor({ frame }) {
  const [name, module] = FRAMES[frame];
  if (STAND_INS.has(name) || name === "[omitted]") return "var(--quiet)";
  return `hsl(${4 + (hash(module) % 4) * 13 + (hash(name) % 9)} var(--flame-tone))`;
}

export function setUpFlame() {
  bind("inverted", { zoom: "" });
  bind("deep");
  byId("reset-zoom").onclick = () => update({ zoom: "" });
  watchProfile(["search", "inverted", "zoom", "deep"], drawFlame);
  watchProfile(["function"], outlinePicked);
  new ResizeObserver(() => {
    requestAnimationFrame(() => view && byId("flame").clientWidth !== drawnWidth && drawFlame(view));
  }).observe(byId("flame"));
}
