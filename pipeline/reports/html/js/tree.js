// The part of the call tree that can be seen at one zoom. The rest is never built, which keeps a huge profile quick.
"use strict";

const MOST_FRAMES_DRAWN = 1500;

const sum = (stacks, weightOf) => stacks.reduce((total, stack) => total + weightOf(stack), 0);

// `path` holds the frames from the root to the one that fills the width.
function visibleTree(stacks, path, inverted, smallestShare) {
  const frameAt = ({ frames }, depth) => frames[inverted ? frames.length - 1 - depth : depth];

  function node(parent, frame, members) {
    const made = { parent, frame, members, depth: parent ? parent.depth + 1 : 0, children: [] };
    made.name = parent ? nameOf(frame) : "all";
    made.now = sum(members, (stack) => stack.now);
    made.before = sum(members, (stack) => stack.before);
    made.weight = made.now + made.before;
    return made;
  }

  function childrenOf(parent, least) {
    const groups = d3.group(parent.members, (stack) => frameAt(stack, parent.depth));
    groups.delete(undefined);
    const wide = [...groups].filter(([, members]) => sum(members, (stack) => stack.now + stack.before) >= least);
    return wide.map(([frame, members]) => node(parent, frame, members));
  }

  const root = node(null, null, stacks);
  let focus = root;
  for (const frame of path) {
    const child = childrenOf(focus, 0).find((one) => one.frame === frame);
    if (!child) break;
    focus.children.push(child);
    focus.above = true;
    focus = child;
  }

  // The widest first, so that what is left out at the limit is the narrowest.
  const wideChildren = (parent) => childrenOf(parent, smallestShare * focus.weight);
  const waiting = wideChildren(focus);
  for (let drawn = 0; drawn < MOST_FRAMES_DRAWN && waiting.length; drawn++) {
    const [widest] = waiting.splice(
      d3.maxIndex(waiting, (one) => one.weight),
      1,
    );
    widest.parent.children.push(widest);
    waiting.push(...wideChildren(widest));
  }
  return root;
}

function pathTo(node) {
  const path = [];
  for (; node.parent; node = node.parent) path.unshift(node.frame);
  return path;
}
