// The data that data.py writes. A frame is an index into FRAMES, which holds its name and module.
"use strict";

const DATA = JSON.parse(byId("data").textContent);
const FRAMES = DATA.frames;
const CASES = DATA.cases;
CASES.forEach((one, index) => Object.assign(one, { index, title: one.label || "the only case" }));

// A name that says nothing by itself goes with its module.
function nameOf(frame) {
  const [name, module] = FRAMES[frame] ?? [];
  return /^(\[unknown\]|<\w+>)$/.test(name) && module && module !== name ? `${name} in ${module}` : name;
}

const functionsOf = (profile) => profile.functions.map(([frame, self, total]) => ({ frame, self, total }));

// `now` and `before` are a stack's weights in the two cases of a difference.
function stacksOf(profile, side = "now") {
  let frames = [];
  return profile.stacks.map(([shared, further, weight]) => {
    frames = frames.slice(0, shared).concat(further);
    return side === "now" ? { frames, now: weight, before: 0 } : { frames, now: 0, before: weight };
  });
}

// Plain text and not a pattern, so that `operator[]` and `<module>` can be found.
function framesMatching(term) {
  const matches = (text) => text.toLowerCase().includes(term.toLowerCase());
  return new Set(
    Object.keys(FRAMES)
      .filter((frame) => FRAMES[frame].some(matches))
      .map(Number),
  );
}

// What runs right above (`step` -1) or below (+1) a function. A stack counts once for each neighbour.
function neighbours(stacks, target, step) {
  const weights = new Map();
  for (const { frames, now } of stacks) {
    if (!now || !frames.includes(target)) continue;
    for (const frame of new Set(frames.filter((_, depth) => frames[depth - step] === target))) {
      weights.set(frame, (weights.get(frame) ?? 0) + now);
    }
  }
  return Array.from(weights, ([frame, weight]) => ({ frame, weight })).sort((a, b) => b.weight - a.weight);
}
