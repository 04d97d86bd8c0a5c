// A case's profile, unpacked from the form that data.py writes.
"use strict";

function unpackProfile(packed, frames) {
  const frame = (index) => ({ name: frames[index][0], module: frames[index][1] });
  const node = (fields) => ({ ...fields, self: 0, total: 0, children: [] });
  const root = node({ name: "all", module: "" });
  const path = [root];
  for (const [shared, further, weight] of packed.tree) {
    path.length = shared + 1;
    for (const index of further) {
      const child = node(frame(index));
      path.at(-1).children.push(child);
      path.push(child);
    }
    path.at(-1).self += weight;
    for (const caller of path) caller.total += weight;
  }
  return {
    root,
    functions: packed.functions.map(([index, self, total]) => ({ ...frame(index), self, total })),
    amount: (weight) => formatAmount(weight, packed.unit),
    share: (weight) => `${((100 * weight) / root.total).toFixed(1)}%`,
  };
}

function formatAmount(weight, unit) {
  if (unit === "seconds") return `${weight.toFixed(3)} s`;
  return `${weight.toLocaleString("en", { maximumFractionDigits: weight < 100 ? 1 : 0 })} ${unit}`;
}

// Plain text and not a pattern, so that `operator[]` and `<module>` can be found.
function frameMatches(frame, term) {
  return [frame.name, frame.module].some((text) => text.toLowerCase().includes(term.toLowerCase()));
}
