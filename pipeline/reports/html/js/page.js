// The entry point, which ties the sections to the selected case.
import { drawCases } from "page/cases.js";
import { baselineOf, drawComparison, showComparison } from "page/comparison.js";
import { focus, selectedCase, setUpExplorer, showProfile } from "page/explorer.js";
import { drawHeat } from "page/heat.js";
import { drawPlots, setUpPlots } from "page/plots.js";
import { CASES, DATA } from "page/profile.js";
import { pickRow } from "page/table.js";
import { byId } from "page/text.js";

/** @param {Case} selected */
function selectCase(selected) {
  pickRow("cases", (one) => one === selected);
  showComparison(selected, (compared, frame) => {
    byId("against").value = baselineOf(compared)?.profile ? String(compared.baseline) : "";
    revealFunction(CASES[compared.case], frame);
  });
  drawHeat(selected, revealFunction);
  showProfile(selected);
  drawPlots(selected);
}

/** @type {(selected: Case, frame: Frame) => void} */
function revealFunction(selected, frame) {
  Object.assign(focus, { picked: frame, path: [] });
  selectCase(selected);
  byId("explorer").scrollIntoView();
}

drawCases(selectCase);
drawComparison(selectCase);
byId("explorer").hidden = !CASES.some(({ profile, profilerMetrics }) => profile || profilerMetrics.length);
if (CASES.length) {
  setUpExplorer(selectCase);
  setUpPlots(() => drawPlots(selectedCase()));
  byId("heat-share").onchange = () => drawHeat(selectedCase(), revealFunction);
  selectCase(CASES[DATA.first]);
}
for (const link of document.links) if (link.closest("nav")) link.hidden = byId(link.hash.slice(1)).hidden;
