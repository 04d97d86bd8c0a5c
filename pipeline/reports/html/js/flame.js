// The flame graph, with the root on top and each frame as wide as its weight.
import { FRAMES } from "page/profile.js";
import { byId } from "page/text.js";
import { visibleTree } from "page/tree.js";

const NARROWEST_PIXELS = 2;
export let drawnWidth = 0;

/** @type {(selector: string) => FlameParts} */
export const flameParts = (selector) => d3.selectAll(`#flame ${selector}`);

/** @type {(stacks: Stack[], options: FlameOptions) => void} */
export function drawFlame(stacks, { path, inverted, describe, color, onZoom }) {
  const host = byId("flame");
  const width = host.clientWidth;
  const showDetails = (/** @type {Maybe<string>} */ text) =>
    (byId("frame-details").textContent = text ?? "Point at a frame for its figures. Click it to zoom.");
  const chart = flamegraph
    .default()
    .width(width)
    .cellHeight(20)
    .inverted(true)
    .selfValue(true)
    .getValue((node) => (node.above ? 0 : Math.max(0, node.weight - d3.sum(node.children, (child) => child.weight))))
    .transitionDuration(0)
    .setColorMapper(({ data }) => (data.parent ? color(data) : "var(--line)"))
    .setLabelHandler(({ data }) => describe(data))
    .setDetailsHandler(showDetails);
  host.replaceChildren();
  const tree = visibleTree(stacks, path, inverted, NARROWEST_PIXELS / host.clientWidth);
  d3.select(host).datum(tree).call(chart);
  // The library's own zoom is replaced, because it knows only the frames that are drawn.
  flameParts("g")
    .classed("fade", ({ data }) => Boolean(data.above))
    .on("click", (_, { data }) => onZoom(data));
  // The library lets each frame grow for a quarter of a second, even when the transition duration is zero.
  flameParts("rect")
    .interrupt()
    .attr("width", ({ x0, x1 }) => (x1 - x0) * width);
  drawnWidth = host.clientWidth;
  showDetails(null);
}

// The hue is a hash of the module and the name, so that a function keeps its colour from case to case.
/** @param {TreeNode} node */
export function frameColor({ frame }) {
  const [name, module] = FRAMES[frame].map((text) =>
    [...text].reduce((sum, letter) => (sum * 31 + Number(letter.codePointAt(0))) % 9973, 0),
  );
  if (["[waiting]", "[runnable]", "[omitted]"].includes(FRAMES[frame][0])) return "var(--quiet)";
  return `hsl(${4 + (module % 4) * 13 + (name % 9)} var(--flame-tone))`;
}
