// Ties the sections to the selected case.
"use strict";

function selectCase(selected) {
  markRows(byId("cases"), (one) => one === selected);
  showComparison(selected, (compared, frame) => {
    byId("against").value = CASES[compared.baseline].profile ? compared.baseline : "";
    revealFunction(CASES[compared.case], frame);
  });
  drawHeat(selected, revealFunction);
  showProfile(selected);
  drawPlots(selected);
}

function revealFunction(selected, frame) {
  Object.assign(explorer, { marked: frame, path: [] });
  selectCase(selected);
  byId("explorer").scrollIntoView();
}

drawCases(selectCase);
drawComparison((compared) => selectCase(CASES[compared.case]));
byId("explorer").hidden = !CASES.some(({ profile, profilerMetrics }) => profile || profilerMetrics.length);
if (CASES.length) {
  setUpExplorer(selectCase);
  setUpPlots();
  byId("heat-share").onchange = () => drawHeat(explorer.selected, revealFunction);
  selectCase(CASES[DATA.first]);
}
for (const link of document.querySelectorAll("nav a")) link.hidden = document.querySelector(link.hash).hidden;
