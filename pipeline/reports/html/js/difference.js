// The difference between two cases' profiles: what changed, what may be noise, and the colours for both.
import { DATA, FRAMES, functionsOf } from "page/profile.js";
import { pathTo } from "page/tree.js";

// `lanes` names the two sides if they are threads or ranks of one run.
/** @type {(now: ProfiledCase, before: ProfiledCase, lanes?: string[]) => Difference | NoDifference} */
export function differenceOf(now, before, lanes) {
  const [unit, otherUnit] = [now.profile, before.profile].map((one) => (one.unit === "bytes" ? one.weight : one.unit));
  if (unit !== otherUnit)
    return { note: `No difference is shown: one profile counts ${unit}, the other ${otherUnit}.` };
  const tested = isOtherKind(now) || now.profile.part
    ? undefined
    : DATA.tested.find(({ cases }) => cases.includes(now.index) && cases.includes(before.index));
  const same = counterparts(now, before);
  const changed = tested && { self: new Set(tested.self.map(same)), total: new Set(tested.total.map(same)) };
  /** @type {Difference["isNoise"]} */
  const isNoise = (frame, key) => Boolean(changed && !changed[key].has(frame));
  /** @type {Profile} */
  const renamed = {
    ...before.profile,
    stacks: before.profile.stacks.map(([shared, further, weight]) => [shared, further.map(same), weight]),
    functions: before.profile.functions.map(([frame, ...weights]) => [same(frame), ...weights]),
  };
  const functions = changedFunctions(now.profile, renamed);
  const changes = new Map(functions.map(({ frame, change }) => [frame, change]));

  // Significance is tested for a whole function, so a stack that changes the opposite way is not proven.
  // In an inverted graph, a whole branch is self weight of the function at its top.
  /** @type {Difference["isUnproven"]} */
  function isUnproven(node, inverted) {
    const frame = inverted ? pathTo(node)[0] : node.frame;
    const key = inverted ? "self" : "total";
    return !tested || isNoise(frame, key) || (changes.get(frame)?.[key] ?? 0) * (node.now - node.before) < 0;
  }

  const caveat = tested
    ? "Striped frames and grey figures may be noise."
    : `All frames are striped, since they are not tested against noise. ${whyUntested(now, before)}`;
  return {
    before: renamed,
    titles: lanes ?? [before.title, now.title],
    sides: lanes ?? ["before", "after"],
    original: (frame) => before.profile.functions.find(([one]) => same(one) === frame)?.[0] ?? frame,
    functions,
    isNoise,
    isUnproven,
    note: `Red is more than in ${lanes?.[0] ?? before.title}, blue is less; width is the two together. ${caveat}`,
    color({ now, before }) {
      const strength = Math.sqrt(Math.abs(now - before) / (now + before));
      return `color-mix(in srgb, var(${now > before ? "--more" : "--less"}) ${100 * strength}%, var(--quiet))`;
    },
  };
}

// A function that is absent from a shortened list may only be small, so its change is unknown.
/** @type {(now: Profile, before: Profile) => FunctionRow[]} */
function changedFunctions(now, before) {
  const sides = [now, before].map((profile) => {
    const listed = new Map(functionsOf(profile).map((row) => [row.frame, row]));
    return { listed, absent: profile.unlisted ? null : { self: 0, total: 0 } };
  });
  const frames = new Set([...now.functions, ...before.functions].map(([frame]) => frame));
  const rows = [...frames].flatMap((frame) => {
    const [a, b] = sides.map(({ listed, absent }) => listed.get(frame) ?? absent);
    return a ? { ...a, frame, change: b && { self: a.self - b.self, total: a.total - b.total } } : [];
  });
  return d3.sort(rows, (row) => -Math.abs(row.change?.self ?? 0));
}

// Two builds of one program often have different file names, so their functions are matched by name alone.
/** @type {(now: ProfiledCase, before: Case) => (frame: Frame) => Frame} */
function counterparts(now, before) {
  const own = now.profile.functions.map(([frame]) => frame).filter((frame) => FRAMES[frame][1] === now.program);
  const byName = new Map(own.map((frame) => [FRAMES[frame][0], frame]));
  return (frame) => (FRAMES[frame]?.[1] === before.program ? (byName.get(FRAMES[frame][0]) ?? frame) : frame);
}

/** @param {ProfiledCase} one */
const isOtherKind = ({ profile, otherKinds }) => otherKinds.includes(profile);

/** @param {ProfiledCase[]} pair */
function whyUntested(...pair) {
  if (pair[0].profile.part) return "A part comes from one run.";
  if (pair.some(isOtherKind)) return "Only the first kind of bytes is tested.";
  if (pair.some(({ profile }) => profile.status !== "ok")) return "A run that is not ok is no basis for a verdict.";
  if (pair[0].profiler !== pair[1].profiler) return "The profilers differ, and they don't measure alike.";
  if (pair.some(({ cut }) => cut)) return "Runs that were cut by duration did not do the same work.";
  if (pair.some(({ profile }) => profile.runs < 2)) return "One repetition can't tell a change from noise.";
  return "Set compare.baseline to one of the two to have them tested.";
}
