// The profile of the selected case: its controls, and the views that they drive.
import { drawFunctionMetrics, drawLines, drawRanks, drawRunMetrics, drawThreads } from "page/details.js";
import { differenceOf } from "page/difference.js";
import { drawFlame, drawnWidth, flameParts, frameColor } from "page/flame.js";
import { drawCalls, drawFunctions } from "page/functions.js";
import { CASES, FRAMES, framesMatching, hasProfile, stacksOf, weightNote } from "page/profile.js";
import { byId, inUnit, options, percent, signed } from "page/text.js";
import { pathTo } from "page/tree.js";

let view = /** @type {ProfileView | null} */ (null);
// The zoom and the function that the reader picked are kept from case to case.
export const focus = { path: /** @type {Frame[]} */ ([]), picked: /** @type {Frame | null} */ (null) };

// The chosen kind is kept from case to case, where the next one has it too.
/** @param {Case} selected */
function offerKinds({ profile, otherKinds }) {
  const weights = profile ? [profile, ...otherKinds].map(({ weight }) => weight) : [];
  const chosen = byId("kind").value;
  byId("kind").replaceChildren(...weights.map((weight) => new Option(weight, weight, false, weight === chosen)));
  byId("kind").hidden = weights.length < 2;
}

/** @type {(one: Case) => Case} */
const inChosenKind = (one) => ({
  ...one,
  profile: one.otherKinds.find(({ weight }) => weight === byId("kind").value) ?? one.profile,
});

/** @param {Case} chosen */
export function showProfile(chosen) {
  offerKinds(chosen);
  const selected = inChosenKind(chosen);
  const { profile } = selected;
  const others = CASES.filter((one) => one !== chosen).map(inChosenKind);
  const against = others.filter(hasProfile).find((one) => `${one.index}` === byId("against").value);
  const pair = against && hasProfile(selected) ? differenceOf(selected, against) : null;
  byId("case").value = String(selected.index);
  byId("case-note").textContent = selected.note;
  byId("weight-note").textContent = selected.profile ? weightNote(selected.profile) : "";
  byId("parallel").textContent = selected.profile?.parallel ?? "";
  byId("case-warning").textContent = selected.warning;
  byId("difference-note").textContent = pair?.note ?? "";
  byId("limits").textContent = profile?.limits ?? "";
  byId("matches").value = "";
  byId("profile").hidden = byId("tools").hidden = !profile;
  drawRunMetrics(selected);
  view = null;
  if (!profile) return;
  const difference = pair?.before ? pair : null;
  const stacks = stacksOf(profile, "now").concat(difference ? stacksOf(difference.before, "before") : []);
  const known = [...profile.functions, ...(difference?.before.functions ?? [])];
  const [frame] = known.find(([one]) => one === focus.picked) ?? known[0];
  view = { profile, difference, stacks, frame };
  drawThreads(profile);
  drawRanks(profile);
  search();
}

function search() {
  if (!view) return;
  const term = byId("search").value.trim();
  const matching = (view.matching = term ? framesMatching(term) : null);
  const stacks = matching ? view.stacks.filter(({ frames }) => frames.some((one) => matching.has(one))) : [];
  const share = d3.sum(stacks, ({ now }) => now) / view.profile.total;
  byId("matches").value = term && `${percent(share)} of the profile matches`;
  for (const draw of [drawFunctions, drawCalls, drawLines, drawFunctionMetrics]) draw(view, pickFunction);
  zoom(focus.path);
}

/** @type {PickFrame} */
function pickFunction(frame) {
  if (!view) return;
  view.frame = focus.picked = frame;
  drawCalls(view, pickFunction);
  outlinePicked();
}

const outlinePicked = () => flameParts("g").classed("marked", ({ data }) => data.frame === focus.picked);

/** @param {Frame[]} path */
function zoom(path) {
  if (!view) return;
  const [shown, inverted] = [view, byId("inverted").checked];
  const { stacks, difference, matching } = shown;
  focus.path = path;
  drawFlame(stacks, {
    path,
    inverted,
    describe: (node) => describeFrame(node, shown, inverted),
    color: (node) => (matching?.has(node.frame) ? "var(--match)" : (difference?.color ?? frameColor)(node, inverted)),
    onZoom(node) {
      zoom(pathTo(node));
      if (node.parent) pickFunction(node.frame);
    },
  });
  outlinePicked();
  byId("reset-zoom").disabled = !path.length;
}

/** @type {(node: TreeNode, view: ProfileView, inverted: boolean) => string} */
function describeFrame(node, { profile, difference }, inverted) {
  const { frame, now, before, parent } = node;
  const [name, module] = FRAMES[frame] ?? [node.name];
  const weight = inUnit(profile.unit);
  const noise = parent && difference?.isNoiseAt(node, inverted) ? ", may be noise" : "";
  const figures = difference
    ? `${weight(before)} → ${weight(now)}, ${signed(weight)(now - before)}${noise}`
    : `${weight(now)}, ${percent(now / profile.total)}`;
  return `${figures} · ${name}${module ? ` (${module})` : ""}`;
}

export const selectedCase = () => CASES[Number(byId("case").value)];

/** @param {(one: Case) => void} selectCase */
export function setUpExplorer(selectCase) {
  for (const id of ["case", "against"]) byId(id).append(...options(CASES.map(({ title }) => title)));
  for (const { index, profile } of CASES) byId("against").options[index + 1].disabled = !profile;
  byId("case").hidden = CASES.length < 2;
  byId("against").parentElement?.toggleAttribute("hidden", CASES.filter(hasProfile).length < 2);
  byId("case").onchange = () => selectCase(selectedCase());
  byId("against").onchange = byId("kind").onchange = () => showProfile(selectedCase());
  byId("search").oninput = search;
  byId("reset-zoom").onclick = byId("inverted").onchange = () => zoom([]);
  addEventListener("keydown", (event) => {
    if (!view || event.target === byId("search")) return;
    if (event.key === "Escape") zoom([]);
    if (event.key !== "/") return;
    event.preventDefault();
    byId("search").focus();
  });
  addEventListener("resize", () => byId("flame").clientWidth !== drawnWidth && zoom(focus.path));
}
