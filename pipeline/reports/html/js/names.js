// Functions' names: as text, in links, and in a space that is too narrow for them.
import { FRAMES } from "page/profile.js";
import { element, span } from "page/text.js";

/** @type {Map<string, string>} */
export const STAND_INS = new Map([
  ["[not sampled]", "CPU time that no sample saw"],
  ["[waiting]", "time asleep, as for a lock or for input"],
  ["[runnable]", "time in which a thread was ready to run but had no core"],
  ["[waiting for the GIL]", "time in which another thread held Python's lock"],
]);

// Names such as `[unknown]` and `<module>` occur in many modules, so they are shown with theirs.
/** @param {Frame} frame */
export function nameOf(frame) {
  const [name, module] = FRAMES[frame];
  return /^(\[unknown\]|<\w+>)$/.test(name) && module && module !== name ? `${name} in ${module}` : name;
}

/** @param {Frame} frame */
export const linkName = (frame) => `${FRAMES[frame][1]}!${FRAMES[frame][0]}`;

/** @param {string} text */
export const hash = (text) => [...text].reduce((sum, sign) => (sum * 31 + Number(sign.codePointAt(0))) % 2 ** 31, 0);

const BRACKETS = /<[^<>]*>|\([^()]*\)|\{[^{}]*\}|\[[^[\]]*\]/g;
// A compiler's suffix, as in `solve.constprop.0`, is no part of its own.
const SCOPE = /^.*(::|\/|\.(?!\d|constprop|isra|part\.|cold|_omp_fn))(?=.)/s;

// Where room is short, the arguments give way first, then the scope from its start, and the last part stays.
/** @param {string} name */
export function fittedName(name) {
  let plain = name;
  for (let before = ""; before !== plain; ) {
    before = plain;
    plain = plain.replace(BRACKETS, (pair) => "\0".repeat(pair.length));
  }
  const start = SCOPE.exec(plain.split(/ in | \0/)[0])?.[0].length ?? 0;
  const end = start + (/^\0*[^\0]*/.exec(plain.slice(start))?.[0].trimEnd().length ?? 0);
  return fitted(name, start, end);
}

/** @param {string} path */
export const fittedPath = (path) => fitted(path, path.lastIndexOf("/") + 1, path.length);

/** @param {string} place */
export const fittedLine = (place) => fitted(place, place.lastIndexOf(":"), place.length);

// Threads often differ only in the id at the end.
/** @param {string} name */
export const fittedThread = (name) => fitted(name, Math.max(0, name.lastIndexOf(" ")), name.length);

/** @type {(text: string, start: number, end: number) => HTMLElement} */
function fitted(text, start, end) {
  const parts = [
    span("scope", element("bdi", {}, text.slice(0, start))),
    span("last", text.slice(start, end)),
    span("arguments", text.slice(end)),
  ];
  return span("fitted", ...parts.filter((part) => part.textContent));
}
