// The profile of the selected case: its controls, its notes, and the views of it.
import { drawFunctionMetrics, drawLines, drawRanks, drawRunMetrics, drawThreads } from "page/details.js";
import { setUpFlame } from "page/flame.js";
import { drawCalls, drawFunctions } from "page/functions.js";
import { STAND_INS } from "page/names.js";
import { CASES, FRAMES, hasProfile } from "page/profile.js";
import { bind, state, update, watch } from "page/state.js";
import { byId, percent } from "page/text.js";
import { PROFILE_KEYS, selectedCase, view, watchProfile } from "page/view.js";

function drawNotes() {
  const selected = selectedCase();
  byId("case").value = selected.label;
  byId("case-note").textContent = selected.note;
  byId("case-warning").textContent = selected.warning;
  byId("weight-note").textContent = view ? weightNote(view) : "";
  byId("parallel").textContent = view?.profile.parallel ?? "";
  byId("difference-note").textContent = view?.note ?? "";
  byId("limits").textContent = view?.profile.limits ?? "";
  byId("profile").hidden = byId("tools").hidden = !view;
  offerKinds(selected);
  drawRunMetrics(selected);
}

/** @param {Case} selected */
function offerKinds({ profile, otherKinds }) {
  const weights = profile ? [profile, ...otherKinds].map(({ weight }) => weight) : [];
  byId("kind").replaceChildren(...weights.map((weight) => new Option(weight, weight, false, weight === state.kind)));
  byId("kind").hidden = weights.length < 2;
}

/** @param {ProfileView} view */
function weightNote({ profile, functions }) {
  const present = [...STAND_INS].filter(([name]) => functions.some(({ frame }) => FRAMES[frame][0] === name));
  return [`All figures are ${profile.weight}.`, ...present.map(([name, what]) => `${name} is ${what}.`)].join(" ");
}

/** @param {ProfileView} view */
function matchNote({ profile, difference, stacks, matching }) {
  if (!matching) return "";
  const found = stacks.filter(({ frames }) => frames.some((one) => matching.has(one)));
  const now = percent(d3.sum(found, (stack) => stack.now) / profile.total);
  if (!difference) return `${now} of the profile matches`;
  return `Matches: ${percent(d3.sum(found, (stack) => stack.before) / difference.before.total)} before, ${now} after`;
}

/** @param {KeyboardEvent} event */
function onShortcut(event) {
  if (!view || event.target === byId("search")) return;
  if (event.key === "Escape" && state.zoom) update({ zoom: "" });
  if (event.key !== "/") return;
  event.preventDefault();
  byId("search").focus();
}

export function setUpExplorer() {
  byId("case").append(...CASES.map(({ title, label }) => new Option(title, label)));
  byId("against").append(...CASES.filter(hasProfile).map(({ title, label }) => new Option(title, label)));
  byId("case").hidden = CASES.length < 2;
  byId("against").parentElement?.toggleAttribute("hidden", CASES.filter(hasProfile).length < 2);
  for (const key of /** @type {const} */ (["case", "against", "kind", "search"])) bind(key);
  addEventListener("keydown", onShortcut);

  watch(PROFILE_KEYS, drawNotes);
  watch([...PROFILE_KEYS, "search"], () => (byId("matches").value = view ? matchNote(view) : ""));
  watchProfile(["search", "function"], drawFunctions);
  watchProfile(["function"], drawCalls);
  for (const draw of [drawLines, drawFunctionMetrics]) watchProfile(["search"], draw);
  for (const draw of [drawThreads, drawRanks]) watchProfile([], draw);
  setUpFlame();
}
