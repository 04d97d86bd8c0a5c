// The profile of the selected case: its controls, its notes, and the views of it.
import { drawFunctionMetrics, drawLines, drawRanks, drawRunMetrics, drawThreads } from "page/details.js";
import { setUpFlame } from "page/flame.js";
import { drawCalls, drawFunctions } from "page/functions.js";
import { drawLedger } from "page/ledger.js";
import { STAND_INS } from "page/names.js";
import { CASES, FRAMES, hasProfile } from "page/profile.js";
import { drawSource } from "page/source.js";
import { bind, state, update, watch } from "page/state.js";
import { byId, inUnit, percent } from "page/text.js";
import { setUpTimeline } from "page/timeline.js";
import { PROFILE_KEYS, selectedCase, view, watchProfile, wholeProfile } from "page/view.js";

function drawNotes() {
  const selected = selectedCase();
  byId("case").value = selected.label;
  byId("case-note").textContent = caseNote(selected);
  byId("case-warning").textContent = selected.warning;
  byId("weight-note").textContent = view ? weightNote(view) : "";
  byId("parallel").textContent = view?.profile.parallel ?? "";
  byId("difference-note").textContent = view?.note ?? "";
  byId("limits").textContent = view ? limitsOf(view.profile) : "";
  byId("profile").hidden = !view;
  byId("tools").hidden = !selected.profile;
  offerKinds(selected);
  drawRunMetrics(selected);
}

/** @param {Case} selected */
function caseNote({ note }) {
  if (!view) return wholeProfile() ? "No sample fell in this part of the run." : note;
  return view.profile.part ? `Only ${view.profile.part.name}, of run ${view.profile.typical}.` : note;
}

/** @param {Profile} profile */
const limitsOf = ({ limits, timeline, timelineLimits }) => (timeline ? limits : `${limits} ${timelineLimits}`.trim());

/** @param {Case} selected */
function offerKinds({ profile, otherKinds }) {
  const options = (profile ? [profile, ...otherKinds] : []).map(
    ({ weight, unit, total }) => new Option(`${weight}: ${inUnit(unit)(total)}`, weight, false, weight === state.kind),
  );
  byId("kind").replaceChildren(...options);
  byId("kind").hidden = options.length < 2;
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
  const before = percent(d3.sum(found, (stack) => stack.before) / difference.before.total || 0);
  return `Matches: ${before} ${difference.sides[0]}, ${now} ${difference.sides[1]}`;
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

  bind("cold");
  watch(PROFILE_KEYS, drawNotes);
  watch(PROFILE_KEYS, drawLedger);
  setUpTimeline();
  watchProfile(["function", "cold"], drawSource);
  watch([...PROFILE_KEYS, "search"], () => (byId("matches").value = view ? matchNote(view) : ""));
  watchProfile(["search", "function"], drawFunctions);
  watchProfile(["function"], drawCalls);
  for (const draw of [drawLines, drawFunctionMetrics]) watchProfile(["search"], draw);
  for (const draw of [drawThreads, drawRanks]) watchProfile([], draw);
  setUpFlame();
}
