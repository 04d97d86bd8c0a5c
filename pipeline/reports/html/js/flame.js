// The flame graph: the root on top, width by weight.
"use strict";

const NARROWEST_PIXELS = 2;

function drawFlame({ stacks, path, inverted }, { describe, color, onZoom }) {
  const host = byId("flame");
  const showDetails = (text) =>
    (byId("frame-details").textContent = text ?? "Point at a frame for its figures. Click it to zoom.");
  const chart = flamegraph
    .default()
    .width(host.clientWidth)
    .cellHeight(20)
    .inverted(true)
    .selfValue(true)
    .getValue((node) => (node.above ? 0 : Math.max(0, node.weight - d3.sum(node.children, (child) => child.weight))))
    .transitionDuration(0)
    .setColorMapper(({ data }) => (data.parent ? color(data) : "var(--line)"))
    .setLabelHandler(({ data }) => describe(data))
    .setDetailsHandler(showDetails);
  host.replaceChildren();
  d3.select(host)
    .datum(visibleTree(stacks, path, inverted, NARROWEST_PIXELS / host.clientWidth))
    .call(chart);
  // The library's own zoom knows only the frames that are drawn.
  d3.select(host)
    .selectAll("g")
    .classed("fade", ({ data }) => data.above)
    .on("click", (_, { data }) => onZoom(data));
  // It would also let each frame grow for a quarter of a second, whatever the duration.
  d3.select(host)
    .selectAll("rect")
    .interrupt()
    .attr("width", ({ x0, x1 }) => (x1 - x0) * chart.width());
  host.drawnWidth = host.clientWidth;
  showDetails();
}

// The hue tells the module, and a function keeps its colour from case to case.
function frameColor({ frame }) {
  const [name, module] = FRAMES[frame].map((text) =>
    [...text].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 9973, 0),
  );
  if (["[waiting]", "[runnable]", "[omitted]"].includes(FRAMES[frame][0])) return "var(--quiet)";
  return `hsl(${4 + (module % 4) * 13 + (name % 9)} var(--flame-tone))`;
}
