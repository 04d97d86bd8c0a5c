// The case, the profile and the function that the state selects. Every view of the profile draws from here.
import { differenceOf } from "page/difference.js";
import { linkName } from "page/names.js";
import { CASES, DATA, framesMatching, functionsOf, hasProfile, stacksOf } from "page/profile.js";
import { state, update, watch } from "page/state.js";

// A key that restricts the stacks belongs here, and its effect in `viewOf`.
/** @type {import("page/state.js").Key[]} */
export const PROFILE_KEYS = ["case", "against", "kind"];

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

/** @type {(selected: ProfiledCase) => ProfileView} */
function viewOf(selected) {
  const { profile } = selected;
  const others = CASES.filter(({ label, index }) => label === state.against && index !== selected.index);
  const against = others.map(inChosenKind).find(hasProfile);
  const pair = against && differenceOf(selected, against);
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
    if (view) view.picked = view.functions.find(({ frame }) => linkName(frame) === state.function) ?? view.functions[0];
  });
}

// Like `watch`, for a view of the selected profile. It does not draw while the case has none.
/** @type {(keys: import("page/state.js").Key[], draw: (view: ProfileView) => void) => void} */
export const watchProfile = (keys, draw) => watch([...PROFILE_KEYS, ...keys], () => view && draw(view));
