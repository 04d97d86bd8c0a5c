// The page's data, and queries of its profiles.
import { byId } from "page/text.js";

/** @type {PageData} */
export const DATA = JSON.parse(byId("data").textContent);
export const FRAMES = DATA.frames;
export const CASES = DATA.cases.map((one, index) => ({ ...one, index, title: one.label || "the only case" }));

/** @type {(one: Case) => one is ProfiledCase} */
export const hasProfile = (one) => Boolean(one.profile);
/** @type {(one: Case) => one is ProfiledCase} */
export const hasOkProfile = (one) => one.profile?.status === "ok" && one.profile.functions.length > 0;

/** @param {Frame} frame */
export const isNotSampled = (frame) => FRAMES[frame][0] === "[not sampled]";

/** @param {ProfiledCase[]} cases */
export const weightsOf = (cases) => [...new Set(cases.map(({ profile }) => profile.weight))].join(" or ");

/** @param {Profile} profile */
export function weightNote({ weight, functions }) {
  const unseen = functions.some(([frame]) => isNotSampled(frame));
  return `All figures are ${weight}.${unseen ? " [not sampled] is CPU time that no sample saw." : ""}`;
}

// Names such as `[unknown]` and `<module>` occur in many modules, so they are shown with theirs.
/** @param {Frame} frame */
export function nameOf(frame) {
  const [name, module] = FRAMES[frame];
  return /^(\[unknown\]|<\w+>)$/.test(name) && module && module !== name ? `${name} in ${module}` : name;
}

/** @type {(profile: Profile) => FunctionRow[]} */
export const functionsOf = (profile) => profile.functions.map(([frame, self, total]) => ({ frame, self, total }));

/** @type {(profile: Profile, side: "now" | "before") => Stack[]} */
export function stacksOf(profile, side) {
  let frames = /** @type {Frame[]} */ ([]);
  return profile.stacks.map(([shared, further, weight]) => {
    frames = frames.slice(0, shared).concat(further);
    return side === "now" ? { frames, now: weight, before: 0 } : { frames, now: 0, before: weight };
  });
}

// The term is plain text and not a pattern, so that `operator[]` and `<module>` can be found.
/** @param {string} term */
export function framesMatching(term) {
  const frames = Object.keys(FRAMES).map(Number);
  return new Set(
    frames.filter((frame) => FRAMES[frame].some((text) => text.toLowerCase().includes(term.toLowerCase()))),
  );
}

/** @type {<Row extends { frame: Frame }>(rows: Row[], view: ProfileView) => Row[]} */
export const matchingRows = (rows, { matching }) => rows.filter(({ frame }) => !matching || matching.has(frame));

// A step of -1 finds callers and +1 finds callees. A recursive stack counts only once for each of them.
/** @type {(stacks: Stack[], target: Frame, step: number) => { frame: Frame, weight: number }[]} */
export function neighbours(stacks, target, step) {
  const weights = new Map();
  for (const { frames, now } of stacks) {
    if (!now || !frames.includes(target)) continue;
    for (const frame of new Set(frames.filter((_, depth) => frames[depth - step] === target))) {
      weights.set(frame, (weights.get(frame) ?? 0) + now);
    }
  }
  return Array.from(weights, ([frame, weight]) => ({ frame, weight })).sort((a, b) => b.weight - a.weight);
}

// A wide interval is clipped at the top of the scale, so that it does not flatten the means.
/** @param {Maybe<Estimate>[]} estimates */
export function scaleTop(estimates) {
  const highest = d3.max(estimates, (one) => one?.[0]) ?? NaN;
  return Math.max(highest, Math.min(d3.max(estimates, (one) => one?.[2]) ?? highest, 1.3 * highest));
}
