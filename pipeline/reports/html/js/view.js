// The case, the profile and the function that the state selects. Every view of the profile draws from here.
import { differenceOf } from "page/difference.js";
import { linkName, nameOf, STAND_INS } from "page/names.js";
import { CASES, DATA, framesMatching, functionsOf, hasProfile, stacksOf } from "page/profile.js";
import { describePart, partOf, restricted, runOf } from "page/run.js";
import { state, update, watch } from "page/state.js";

// A key that restricts the stacks belongs here, and its effect in `viewOf`.
/** @type {import("page/state.js").Key[]} */
export const PROFILE_KEYS = ["case", "against", "kind", "lane", "versus", "region", "stretch"];

export const selectedCase = () => CASES.find(({ label }) => label === state.case) ?? CASES[DATA.first];
/** @param {Case} one */
export const selectCase = (one) => update({ case: one.label });
/** @param {{ frame: Maybe<Frame> }} row */
export const pickFunction = ({ frame }) => frame != null && update({ function: linkName(frame) });

/** @type {ProfileView | null} */
export let view = null;

/** @type {(one: Case) => Case} */
const inChosenKind = (one) => ({
  ...one,
  profile: one.otherKinds.find(({ weight }) => weight === state.kind) ?? one.profile,
});

export const wholeProfile = () => inChosenKind(selectedCase()).profile;

/** @type {(one: ProfiledCase, lane?: string) => ProfiledCase} */
function inChosenPart(one, lane = state.lane) {
  const run = runOf(one.profile);
  const part = run && partOf(run, { ...state, lane });
  return part && describePart(run, part) ? { ...one, profile: restricted(one.profile, run, part) } : one;
}

// Another lane of the same run comes before another case.
/** @type {(whole: ProfiledCase, selected: ProfiledCase) => Difference | NoDifference | undefined} */
function pairOf(whole, selected) {
  const lanes = runOf(whole.profile)?.lanes.filter(({ name }) => [state.lane, state.versus].includes(name));
  if (lanes?.length === 2) return differenceOf(selected, inChosenPart(whole, state.versus), [state.versus, state.lane]);
  const others = CASES.filter(({ label, index }) => label === state.against && index !== selected.index);
  const other = others.map(inChosenKind).find(hasProfile);
  const { part } = selected.profile;
  const against = other && part ? inChosenPart(other) : other;
  if (!against || against.profile.part?.name === part?.name) return against && differenceOf(selected, against);
  return { note: `No difference is shown: ${against.title} has no such part.` };
}

/** @type {(whole: ProfiledCase) => ProfileView | null} */
function viewOf(whole) {
  const selected = inChosenPart(whole);
  const { profile } = selected;
  if (!profile.functions.length && profile.part) return null;
  const pair = pairOf(whole, selected);
  const difference = pair?.before ? pair : null;
  const stacks = stacksOf(profile, "now").concat(difference ? stacksOf(difference.before, "before") : []);
  const functions = difference?.functions ?? functionsOf(profile);
  return { profile, difference, note: pair?.note ?? "", stacks, functions, picked: functions[0], matching: null };
}

export function setUpView() {
  watch(PROFILE_KEYS, () => {
    const selected = inChosenKind(selectedCase());
    view = hasProfile(selected) ? viewOf(selected) : null;
  });
  watch([...PROFILE_KEYS, "search"], () => {
    if (view) view.matching = state.search.trim() ? framesMatching(state.search.trim()) : null;
  });
  watch([...PROFILE_KEYS, "function"], () => {
    if (!view) return;
    const named = view.functions.find(({ frame }) => linkName(frame) === state.function);
    view.picked = named ?? view.functions.find(({ frame }) => !STAND_INS.has(nameOf(frame))) ?? view.functions[0];
  });
}

// Like `watch`, for a view of the selected profile. It does not draw while the case has none.
/** @type {(keys: import("page/state.js").Key[], draw: (view: ProfileView) => void) => void} */
export const watchProfile = (keys, draw) => watch([...PROFILE_KEYS, ...keys], () => view && draw(view));
