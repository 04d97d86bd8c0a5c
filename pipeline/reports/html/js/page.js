// The entry point. Each section draws itself from the state, and again whenever that changes.
import { drawCases } from "page/cases.js";
import { drawComparison } from "page/comparison.js";
import { setUpExplorer } from "page/explorer.js";
import { drawHeat } from "page/heat.js";
import { setUpPlots } from "page/plots.js";
import { CASES } from "page/profile.js";
import { drawScaling } from "page/scaling.js";
import { bind, goTo, state, watch } from "page/state.js";
import { byId } from "page/text.js";
import { setUpView } from "page/view.js";

byId("explorer").hidden = !CASES.some(({ profile, profilerMetrics }) => profile || profilerMetrics.length);
if (CASES.length) {
  setUpView();
  watch(["case"], drawCases);
  watch(["case"], drawComparison);
  watch(["case"], drawScaling);
  bind("shares");
  watch(["case", "shares"], drawHeat);
  setUpExplorer();
  setUpPlots();
}

for (const link of document.links) if (link.closest("nav")) link.hidden = byId(link.hash.slice(1)).hidden;
// Following a link would replace the fragment, and the state with it.
byId("nav").onclick = (event) => {
  if (!(event.target instanceof HTMLAnchorElement)) return;
  event.preventDefault();
  goTo(event.target.hash.slice(1));
};

// Unlike `navigator.clipboard`, this also works on a page that is served without HTTPS.
for (const button of document.querySelectorAll("button[data-copies]")) {
  button.addEventListener("click", () => {
    getSelection()?.selectAllChildren(byId(String(button.getAttribute("data-copies"))));
    button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl-C";
  });
}

if (state.section) document.getElementById(state.section)?.scrollIntoView();
