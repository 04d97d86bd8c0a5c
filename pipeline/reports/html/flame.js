// The flame graph: callers on top, width by total weight.
"use strict";

function drawFlame(element, profile, { details, matches }) {
  const describe = ({ data }) =>
    `${data.name}${data.module && ` (${data.module})`}: total ${profile.amount(data.total)}, ` +
    `${profile.share(data.total)}; self ${profile.amount(data.self)}, ${profile.share(data.self)}`;
  const showDetails = (text) => (details.textContent = text ?? "Point at a frame for its figures. Click it to zoom.");
  const chart = flamegraph
    .default()
    .width(element.clientWidth)
    .cellHeight(22)
    .inverted(true)
    .selfValue(true)
    .getValue((data) => data.self)
    .sort((a, b) => b.data.total - a.data.total)
    .minFrameSize(1)
    .resetHeightOnZoom(true)
    .transitionDuration(0)
    .setColorMapper(frameColor)
    .setLabelHandler(describe)
    .setDetailsHandler(showDetails)
    .setSearchMatch((node, term) => term && node.parent && frameMatches(node.data, term))
    .setSearchHandler((found) => (matches.value = `${profile.share(weightUnder(found))} of the profile matches`));
  element.replaceChildren();
  d3.select(element).datum(profile.root).call(chart);
  showDetails();
  return chart;
}

// A match below another match is already counted. The library's own sum changes with the zoom.
function weightUnder(found) {
  const outermost = found.filter((node) => !node.parent.ancestors().some((caller) => caller.highlight));
  return d3.sum(outermost, (node) => node.data.total);
}

// A function keeps its colour from case to case.
function frameColor(node) {
  if (node.highlight) return "var(--match)";
  if (!node.parent) return "var(--line)";
  const hash = [...node.data.name].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 9973, 0);
  return `hsl(${8 + (hash % 42)} var(--flame-tone))`;
}
