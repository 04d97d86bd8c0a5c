// The profile of the selected case: its controls, and the views that they drive.
"use strict";

// `path` is the zoom, `frame` the function whose calls are shown, and `marked` the one that the reader picked.
const explorer = { path: [], inverted: false };

function showProfile(selected) {
  const { profile } = selected;
  const against = CASES[byId("against").value];
  const pair = profile && against && against !== selected ? differenceOf(selected, against) : null;
  byId("case").value = selected.index;
  byId("case-note").textContent = selected.note;
  byId("case-warning").textContent = selected.warning;
  byId("difference-note").textContent = pair?.refusal ?? pair?.note ?? "";
  byId("limits").textContent = profile?.limits ?? "";
  byId("matches").value = "";
  byId("profile").hidden = byId("tools").hidden = !profile;
  drawRunMetrics(selected.profilerMetrics);
  Object.assign(explorer, { selected, profile, difference: pair?.before ? pair : null });
  if (!profile) return;
  explorer.stacks = stacksOf(profile).concat(explorer.difference ? stacksOf(pair.before, "before") : []);
  const known = [...profile.functions, ...(pair?.before?.functions ?? [])];
  [explorer.frame] = known.find(([frame]) => frame === explorer.marked) ?? known[0];
  drawThreads(profile);
  drawRanks(profile);
  search();
}

function search() {
  const term = byId("search").value.trim();
  const matching = (explorer.matching = term ? framesMatching(term) : null);
  const weight = term && d3.sum(explorer.stacks, ({ frames, now }) => frames.some((one) => matching.has(one)) && now);
  byId("matches").value = term && `${percent(weight / explorer.profile.total)} of the profile matches`;
  drawFunctions(explorer, pickFunction);
  drawCalls(explorer, pickFunction);
  drawLines(explorer, pickFunction);
  drawFunctionMetrics(explorer, pickFunction);
  redrawFlame();
}

function pickFunction(frame) {
  explorer.frame = explorer.marked = frame;
  drawCalls(explorer, pickFunction);
  outlineMarked();
}

function outlineMarked() {
  d3.selectAll("#flame g").classed("marked", ({ data }) => data.frame === explorer.marked);
}

function zoom(path) {
  explorer.path = path;
  redrawFlame();
}

function redrawFlame() {
  const { difference, matching } = explorer;
  drawFlame(explorer, {
    describe: describeFrame,
    color: (node) =>
      matching?.has(node.frame) ? "var(--match)" : (difference?.color ?? frameColor)(node, explorer.inverted),
    onZoom(node) {
      zoom(pathTo(node));
      if (node.parent) pickFunction(node.frame);
    },
  });
  outlineMarked();
  byId("reset-zoom").disabled = !explorer.path.length;
}

function describeFrame(node) {
  const { name, frame, now, before, parent } = node;
  const { profile, difference, inverted } = explorer;
  const weight = (value) => amount(value, profile.unit);
  const module = FRAMES[frame]?.[1];
  const noise = parent && difference?.isNoiseAt(node, inverted) ? ", may be noise" : "";
  const figures = difference
    ? `${weight(before)} → ${weight(now)}, ${signed(now - before, weight)}${noise}`
    : `${weight(now)}, ${percent(now / profile.total)}`;
  return `${figures} · ${FRAMES[frame]?.[0] ?? name}${module ? ` (${module})` : ""}`;
}

function setUpExplorer(selectCase) {
  const titles = CASES.map(({ title }) => title);
  fillSelect(byId("case"), titles);
  fillSelect(byId("against"), titles);
  for (const { index, profile } of CASES) byId("against").options[index + 1].disabled = !profile;
  byId("case").hidden = CASES.length < 2;
  byId("against").parentNode.hidden = CASES.filter(({ profile }) => profile).length < 2;
  byId("case").onchange = ({ target }) => selectCase(CASES[target.value]);
  byId("against").onchange = () => showProfile(explorer.selected);
  byId("search").oninput = search;
  byId("reset-zoom").onclick = () => zoom([]);
  byId("inverted").onchange = ({ target }) => {
    explorer.inverted = target.checked;
    zoom([]);
  };
  addEventListener("keydown", (event) => {
    if (!explorer.profile || event.target === byId("search")) return;
    if (event.key === "Escape") zoom([]);
    if (event.key !== "/") return;
    event.preventDefault();
    byId("search").focus();
  });
  addEventListener(
    "resize",
    () => explorer.profile && byId("flame").clientWidth !== byId("flame").drawnWidth && redrawFlame(),
  );
}
