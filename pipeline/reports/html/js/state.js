// What the reader has chosen. The URL's fragment mirrors it, so a reload, Back or a link gives the same view.
// A view changes it with `update` and draws from it in `watch`. A new choice needs only a key here.
import { byId } from "page/text.js";

// Empty text is the default. Things go by their names, so that a link outlasts `report --redo`.
const DEFAULTS = {
  case: "",
  against: "",
  kind: "",
  lane: "",
  versus: "",
  region: "",
  stretch: "",
  measure: "",
  shares: "",
  search: "",
  inverted: "",
  zoom: "",
  deep: "",
  function: "",
  cold: "",
  section: "",
};

/** @typedef {keyof typeof DEFAULTS} Key */
/** @typedef {Partial<typeof DEFAULTS>} Changes */

const KEYS = /** @type {Key[]} */ (Object.keys(DEFAULTS));
const watchers = /** @type {{ keys: Key[], draw: () => void }[]} */ ([]);
let wasTyping = false;

/** @type {Readonly<typeof DEFAULTS>} */
export let state = fromFragment();

function fromFragment() {
  const given = new URLSearchParams(location.hash.slice(1));
  return { ...DEFAULTS, ...Object.fromEntries(KEYS.map((key) => [key, given.get(key) ?? ""])) };
}

/** @param {typeof DEFAULTS} next */
function show(next) {
  const changed = KEYS.filter((key) => next[key] !== state[key]);
  state = next;
  for (const { keys, draw } of watchers) if (keys.some((key) => changed.includes(key))) draw();
  return changed;
}

// It draws now, and after each change of one of the keys. Watchers run in the order in which they were added.
/** @type {(keys: Key[], draw: () => void) => void} */
export function watch(keys, draw) {
  watchers.push({ keys, draw });
  draw();
}

// A link opens at the section in which the last change was made. A typed word is one step of the history.
/** @param {Changes} changes */
export function update(changes) {
  const section = document.activeElement?.closest("section")?.id ?? state.section;
  const changed = show({ ...state, section, ...changes });
  if (!changed.length) return;
  const fragment = new URLSearchParams(Object.entries(state).filter(([, value]) => value));
  const isTyping = changed.includes("search");
  history[isTyping && wasTyping ? "replaceState" : "pushState"](null, "", `#${fragment}`);
  wasTyping = isTyping;
}

/** @type {(section: string, changes?: Changes) => void} */
export function goTo(section, changes) {
  update({ ...changes, section });
  byId(section).scrollIntoView();
  Object.assign(byId(section), { tabIndex: -1 }).focus({ preventScroll: true });
}

// Ties the input or select whose id is the key to that key. `also` changes with it.
/** @type {(key: Key, also?: Changes) => void} */
export function bind(key, also) {
  const control = /** @type {HTMLInputElement} */ (byId(key));
  const isBox = control.type === "checkbox";
  control.oninput = () => update({ ...also, [key]: isBox && !control.checked ? "" : control.value });
  watch([key], () => {
    if (isBox) control.checked = Boolean(state[key]);
    else if (control.value !== state[key]) control.value = state[key];
    if (control instanceof HTMLSelectElement && control.selectedIndex < 0) control.selectedIndex = 0;
  });
}

addEventListener("popstate", () => {
  wasTyping = false;
  show(fromFragment());
});
