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

// A step of -1 finds callers and +1 finds callees. Each stack counts once, so the rows add up to the function's total:
// for the caller of its outermost call, and the callee of its innermost. Those in between are listed without weight.
/** @type {(stacks: Stack[], target: Frame, step: number) => Neighbour[]} */
export function neighbours(stacks, target, step) {
  const rows = /** @type {Map<Maybe<Frame>, Neighbour>} */ (new Map());
  for (const { frames, now, before } of stacks) {
    const counted = step < 0 ? frames.indexOf(target) : frames.lastIndexOf(target);
    if (counted < 0) continue;
    frames.forEach((one, depth) => {
      if (one !== target) return;
      const frame = frames[depth + step];
      const row = rows.get(frame) ?? { frame, now: 0, before: 0 };
      rows.set(frame, depth === counted ? { frame, now: row.now + now, before: row.before + before } : row);
    });
  }
  return d3.sort(rows.values(), ({ now, before }) => -(now + before));
}

// A wide interval is clipped at the top of the scale, so that it does not flatten the means.
/** @param {Maybe<Estimate>[]} estimates */
export function scaleTop(estimates) {
  const highest = d3.max(estimates, (one) => one?.[0]) ?? NaN;
  return Math.max(highest, Math.min(d3.max(estimates, (one) => one?.[2]) ?? highest, 1.3 * highest));
}
