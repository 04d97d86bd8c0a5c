// The part of the call tree that is visible at one zoom. The rest is never built, which keeps a huge profile quick.
import { hash, linkName, nameOf } from "page/names.js";

const MOST_FRAMES_DRAWN = 1500;
const ROOT_FRAME = -1;
const CALLERS_SHOWN = 2;
const THIN_FRAME = 0.08;
const THIN_ROWS_SHOWN = 4;

/** @type {(parent: TreeNode | null, frame: Frame, stacks: Stack[]) => TreeNode} */
function treeNode(parent, frame, stacks) {
  const [now, before] = [d3.sum(stacks, (stack) => stack.now), d3.sum(stacks, (stack) => stack.before)];
  const [name, depth] = parent ? [nameOf(frame), parent.depth + 1] : ["all", 0];
  const self = d3.sum(stacks, (stack) => (stack.frames.length === depth ? stack.now : 0));
  return { parent, frame, stacks, name, depth, now, before, self, weight: now + before, children: [] };
}

// `zoom` names the frames from the root to the focus, which is the one that fills the width.
/** @type {(stacks: Stack[], zoom: string, inverted: boolean, smallestShare: number) => VisibleTree} */
export function visibleTree(stacks, zoom, inverted, smallestShare) {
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
  const path = [root];
  let focus = root;
  for (const step of zoom ? zoom.split(".") : []) {
    const child = childrenOf(focus, 0).find(({ frame }) => stepTo(frame) === step);
    if (!child) break;
    path.push((focus = child));
  }

  // The far callers fold into one row, so that a deep focus is near the top.
  const far = path.length - 2 - CALLERS_SHOWN;
  if (far > 2) path.splice(1, far, Object.assign(path[far], { name: `⋯ ${far} more frames`, isFolded: true }));
  for (const [caller, callee] of d3.pairs(path)) Object.assign(caller, { above: true, children: [callee] });

  // The widest frames are added first, so that the limit leaves out only the narrowest.
  const least = smallestShare * focus.weight;
  const waiting = childrenOf(focus, least);
  for (let drawn = 0; drawn < MOST_FRAMES_DRAWN && waiting.length; drawn++) {
    const index = d3.maxIndex(waiting, (one) => one.weight);
    const [widest] = waiting.splice(index, 1);
    widest.parent?.children.push(widest);
    waiting.push(...childrenOf(widest, least));
  }
  return { root, focus };
}

// A thin tower, such as that of a program's start-up, would make the graph mostly empty. It returns the rows cut.
/** @param {TreeNode} focus */
export function cutThinRows(focus) {
  const thin = [];
  for (let row = [focus]; row.length; row = row.flatMap((node) => node.children)) {
    if (row.every((node) => node.weight < THIN_FRAME * focus.weight)) thin.push(row);
  }
  if (thin.length < 2 * THIN_ROWS_SHOWN) return 0;
  for (const node of thin[THIN_ROWS_SHOWN - 1]) node.children = [];
  return thin.length - THIN_ROWS_SHOWN;
}

/** @param {TreeNode} node */
export function pathTo(node) {
  const path = [];
  for (; node.parent; node = node.parent) path.unshift(node.frame);
  return path;
}

// A hash keeps the link to a deep frame short.
/** @param {Frame} frame */
const stepTo = (frame) => hash(linkName(frame)).toString(36);

/** @param {TreeNode} node */
export const zoomTo = (node) => pathTo(node).map(stepTo).join(".");
