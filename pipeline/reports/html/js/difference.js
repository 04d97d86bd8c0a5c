// One case against another: what may be said about the two, and in which colour.
"use strict";

function differenceOf(now, before) {
  if (now.profile.unit !== before.profile.unit) {
    return {
      refusal: `No difference is shown: one profile counts ${now.profile.unit}, the other ${before.profile.unit}.`,
    };
  }
  const tested = DATA.tested.find(({ cases }) => cases.includes(now.index) && cases.includes(before.index));
  const same = counterparts(now, before);
  const changed = tested && { self: new Set(tested.self.map(same)), total: new Set(tested.total.map(same)) };
  const isNoise = (frame, key) => Boolean(changed) && !changed[key].has(frame);
  // All of an inverted branch is self weight of the function at its top.
  const isNoiseAt = (node, inverted) => (inverted ? isNoise(pathTo(node)[0], "self") : isNoise(node.frame, "total"));
  return {
    before: {
      ...before.profile,
      stacks: before.profile.stacks.map(([shared, further, weight]) => [shared, further.map(same), weight]),
      functions: before.profile.functions.map(([frame, ...weights]) => [same(frame), ...weights]),
    },
    isNoise,
    isNoiseAt,
    note: `Red is more than in ${before.title}, blue is less; width is the two cases together. ${reliability(now, before, tested)}`,
    color(node, inverted) {
      const { now, before } = node;
      if (isNoiseAt(node, inverted)) return "var(--quiet)";
      const strength = Math.sqrt(Math.abs(now - before) / (now + before));
      return `color-mix(in srgb, var(${now > before ? "--more" : "--less"}) ${100 * strength}%, var(--quiet))`;
    },
  };
}

// Two builds often stand side by side under two names, and their functions are the same ones.
function counterparts(now, before) {
  const own = now.profile.functions.map(([frame]) => frame).filter((frame) => FRAMES[frame][1] === now.program);
  const byName = new Map(own.map((frame) => [FRAMES[frame][0], frame]));
  return (frame) => (FRAMES[frame]?.[1] === before.program ? (byName.get(FRAMES[frame][0]) ?? frame) : frame);
}

function reliability(now, before, tested) {
  if (tested) return "Grey functions have not changed beyond noise.";
  const either = (test) => [now, before].some(test);
  const reasons = [
    [either(({ profile }) => profile.status !== "ok"), "A run that is not ok is no basis for a verdict."],
    [now.profiler !== before.profiler, "The profilers differ, and they don't measure alike."],
    [either(({ cut }) => cut), "Runs that were cut by duration did not do the same work."],
    [either(({ profile }) => profile.runs < 2), "One repetition can't tell a change from noise."],
    [true, "Set compare.baseline to one of the two to have them tested."],
  ];
  return `These differences are not tested against noise. ${reasons.find(([holds]) => holds)[1]}`;
}
