// The part of the call tree that is visible at one zoom. The rest is never built, which keeps a huge profile quick.
import { nameOf } from "page/profile.js";

const MOST_FRAMES_DRAWN = 1500;
const ROOT_FRAME = -1;

/** @type {(parent: TreeNode | null, frame: Frame, stacks: Stack[]) => TreeNode} */
function treeNode(parent, frame, stacks) {
  const [now, before] = [d3.sum(stacks, (stack) => stack.now), d3.sum(stacks, (stack) => stack.before)];
  const [name, depth] = parent ? [nameOf(frame), parent.depth + 1] : ["all", 0];
  return { parent, frame, stacks, name, depth, now, before, weight: now + before, children: [] };
}

// The path holds the frames from the root to the one that fills the width.
/** @type {(stacks: Stack[], path: Frame[], inverted: boolean, smallestShare: number) => TreeNode} */
export function visibleTree(stacks, path, inverted, smallestShare) {
  /** @type {(parent: TreeNode, least: number) => TreeNode[]} */
  function childrenOf(parent, least) {
    const groups = d3.group(parent.stacks, ({ frames }) => frames.at(inverted ? -1 - parent.depth : parent.depth));
    return [...groups].flatMap(([frame, group]) =>
      frame != null && d3.sum(group, (stack) => stack.now + stack.before) >= least
        ? treeNode(parent, frame, group)
        : [],
    );
  }

  const root = treeNode(null, ROOT_FRAME, stacks);
  let focus = root;
  for (const frame of path) {
    const child = childrenOf(focus, 0).find((one) => one.frame === frame);
    if (!child) break;
    focus.children.push(child);
    focus.above = true;
    focus = child;
  }

  // The widest frames are added first, so that the limit leaves out only the narrowest.
  const least = smallestShare * focus.weight;
  const waiting = childrenOf(focus, least);
  for (let drawn = 0; drawn < MOST_FRAMES_DRAWN && waiting.length; drawn++) {
    const index = d3.maxIndex(waiting, (one) => one.weight);
    const [widest] = waiting.splice(index, 1);
    widest.parent?.children.push(widest);
    waiting.push(...childrenOf(widest, least));
  }
  return root;
}

/** @param {TreeNode} node */
export function pathTo(node) {
  const path = [];
  for (; node.parent; node = node.parent) path.unshift(node.frame);
  return path;
}
