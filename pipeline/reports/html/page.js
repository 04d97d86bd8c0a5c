// Ties the views to the selected case and the search.
"use strict";

const byId = (id) => document.getElementById(id);
const { cases, frames: frameTable } = JSON.parse(byId("data").textContent);
const caseRows = [...byId("cases").tBodies[0].rows];
let profile, flame;

function selectCase(index) {
  const selected = cases[index];
  caseRows[index].querySelector("input").checked = true;
  byId("case-label").textContent = selected.label;
  byId("case-note").textContent = caseNote(selected);
  byId("profile").hidden = !selected.functions.length;
  if (byId("profile").hidden) return;
  profile = unpackProfile(selected, frameTable);
  flame = drawFlame(byId("flame"), profile, { details: byId("frame-details"), matches: byId("matches") });
  search();
}

function caseNote({ ok, profiled, samples, functions }) {
  if (!ok) return "None: this case has no ok run.";
  if (!profiled) return "None: its runs have times but no profile.";
  if (!functions.length) return "None: no samples were taken.";
  return `${profiled > 1 ? `Mean of ${profiled} runs` : "One run"}, ${samples.toLocaleString("en")} samples.`;
}

function search() {
  const term = byId("search").value.trim();
  flame.search(term);
  byId("matches").hidden = !term;
  drawFunctions(byId("functions").tBodies[0], byId("functions-note"), profile, term);
}

caseRows.forEach((row, index) => row.addEventListener("click", () => selectCase(index)));
byId("search").addEventListener("input", search);
byId("reset-zoom").addEventListener("click", () => flame.resetZoom());
new ResizeObserver(([{ contentRect }]) => {
  if (contentRect.width && contentRect.width !== flame.width()) flame.width(contentRect.width).update();
}).observe(byId("flame"));
if (cases.length) selectCase(Math.max(0, cases.findIndex(({ functions }) => functions.length)));
