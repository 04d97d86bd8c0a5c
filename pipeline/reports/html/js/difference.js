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
  const renamed = {
    ...before.profile,
    stacks: before.profile.stacks.map(([shared, further, weight]) => [shared, further.map(same), weight]),
    functions: before.profile.functions.map(([frame, ...weights]) => [same(frame), ...weights]),
  };
  const functions = changedFunctions(now.profile, renamed);
  const changes = new Map(functions.map(({ frame, change }) => [frame, change]));

  // The test is of a function, so it does not vouch for a stack that goes the other way.
  // All of an inverted branch is self weight of the function at its top.
  function isNoiseAt(node, inverted) {
    const [frame, key] = inverted ? [pathTo(node)[0], "self"] : [node.frame, "total"];
    return isNoise(frame, key) || (Boolean(tested) && changes.get(frame)?.[key] * (node.now - node.before) < 0);
  }

  return {
    before: renamed,
    functions,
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

// A function that is absent from a shortened list may only be small, so its change is unknown.
function changedFunctions(now, before) {
  const sides = [now, before].map((profile) => {
    const listed = new Map(functionsOf(profile).map((row) => [row.frame, row]));
    return (frame) => listed.get(frame) ?? (profile.unlisted ? null : { self: 0, total: 0 });
  });
  const frames = new Set([...now.functions, ...before.functions].map(([frame]) => frame));
  const rows = Array.from(frames, (frame) => {
    const [a, b] = sides.map((side) => side(frame));
    return a && { ...a, frame, change: b && { self: a.self - b.self, total: a.total - b.total } };
  });
  return d3.sort(rows.filter(Boolean), (row) => -Math.abs(row.change?.self ?? 0));
}

// Two builds often stand side by side under two names, and their functions are the same ones.
function counterparts(now, before) {
  const own = now.profile.functions.map(([frame]) => frame).filter((frame) => FRAMES[frame][1] === now.program);
  const byName = new Map(own.map((frame) => [FRAMES[frame][0], frame]));
  return (frame) => (FRAMES[frame]?.[1] === before.program ? (byName.get(FRAMES[frame][0]) ?? frame) : frame);
}

function reliability(now, before, tested) {
  if (tested) return "Grey may be noise.";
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
