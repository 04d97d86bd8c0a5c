// The chosen function's code and instructions with the weight of each line, beside those that it is held against.
import { fittedPath, nameOf, STAND_INS } from "page/names.js";
import { DATA, FRAMES } from "page/profile.js";
import { costsBy } from "page/run.js";
import { state } from "page/state.js";
import { byId, element, inUnit, prose, span } from "page/text.js";

const LONGEST_UNFOLDED = 30;
const HOT_LINES = 8;
const NEIGHBOURS = 2;

// In a part of a run, the weights come from its samples.
/** @type {(profile: Profile, frame: Frame, listing: Listing) => CodeRow[][]} */
function linesOf({ part }, frame, { file, text, weights }) {
  const costs = part
    ? costsBy(part.samples, (place) => (place.frame === frame && place.file === file ? place.line : 0))
    : new Map(weights.map(([line, self, total]) => [line, { self, total }]));
  const lines = /** @type {[number, string | null][]} */ (JSON.parse(DATA.texts[text]));
  const indent = d3.min(lines, ([, code]) => (code?.trim() ? code.search(/\S/) : null)) ?? 0;
  const stretches = /** @type {CodeRow[][]} */ ([]);
  lines.forEach(([line, code], at) => {
    if (lines[at - 1]?.[0] !== line - 1) stretches.push([]);
    const { self = 0, total = 0 } = costs.get(line) ?? {};
    stretches.at(-1)?.push({ place: String(line), text: code?.slice(indent) ?? "", self, total });
  });
  return stretches;
}

// Of a long text, the first row stays, and the hottest with their neighbours. Null stands for a gap.
/** @type {(stretches: CodeRow[][]) => (CodeRow | null)[]} */
function folded(stretches) {
  const rows = stretches.flatMap((stretch, at) => (at ? [null, ...stretch] : stretch));
  if (state.cold || rows.length <= LONGEST_UNFOLDED) return rows;
  const sampled = d3.range(rows.length).filter((at) => rows[at]?.total);
  const hot = d3.sort(sampled, (at) => -Number(rows[at]?.total)).slice(0, HOT_LINES);
  const isKept = (/** @type {number} */ at) => !at || hot.some((one) => Math.abs(one - at) <= NEIGHBOURS);
  return rows.map((row, at) => (isKept(at) ? row : null)).filter((row, at, all) => row || all[at - 1]);
}

/** @type {(title: Content, stretches: CodeRow[][], amount: Format, hottest: number) => HTMLElement} */
function codeCard(title, stretches, amount, hottest) {
  const all = stretches.flat();
  /** @type {WeightKind[]} */
  const kinds = all.some(({ self, total }) => amount(self) !== amount(total)) ? ["self", "total"] : ["self"];
  const cell = (/** @type {string} */ className, /** @type {Content} */ text) => element("td", { className }, text);
  const rows = folded(stretches).map((row) => {
    if (!row) return element("tr", { className: "gap" }, element("td", { colSpan: kinds.length + 2 }, "⋯"));
    const weights = kinds.map((kind) => cell("number", row[kind] ? amount(row[kind]) : ""));
    const code = cell("code", row.text);
    if (row.line) code.append(span("note", `  line ${row.line}`));
    const style = `--share: ${row.total / hottest || 0}`;
    return element("tr", { style }, ...weights, cell("number note", row.place), code);
  });
  const headings = kinds.map((kind) => element("th", { className: "number" }, kind));
  const head = element("tr", {}, ...headings, element("th", { colSpan: 2 }, title));
  const table = element("table", {}, element("thead", {}, head), element("tbody", {}, ...rows));
  return element("div", { className: `card ${all.length > LONGEST_UNFOLDED ? "long" : ""}` }, table);
}

/** @type {(profile: Profile, frame: Frame) => string} */
function whyNone({ functions }, frame) {
  const [name] = FRAMES[frame];
  if (!functions.some(([one]) => one === frame)) return "It has no samples here.";
  if (STAND_INS.has(name)) return `No source: this is ${STAND_INS.get(name)}.`;
  return "No source: it has no line numbers, for which native code needs `-g`, or it is not among the hottest.";
}

/** @param {ProfileView} view */
export function drawSource({ profile, difference, picked }) {
  const sides = [...(difference ? [difference.before] : []), profile].map((side) => {
    const frame = difference && side !== profile ? difference.original(picked.frame) : picked.frame;
    const source = side.functions.some(([one]) => one === picked.frame) ? side.source[frame] : undefined;
    const listings = source?.listings.map((listing) => ({ ...listing, lines: linesOf(side, frame, listing) })) ?? [];
    // Instructions have no time or thread in the page, so a part has none.
    const instructions = (side.part ? [] : (source?.instructions ?? [])).map((stretch) =>
      stretch.map(([place, text, self, line]) => ({ place, text, self, total: self, line })),
    );
    return { side, listings, instructions };
  });
  const hottest = (/** @type {CodeRow[][][]} */ texts) => d3.max(texts.flat(2), ({ total }) => total) ?? 0;
  const hottestLine = hottest(sides.flatMap(({ listings }) => listings.map(({ lines }) => lines)));
  const hottestInstruction = hottest(sides.map(({ instructions }) => instructions));
  const amount = inUnit(profile.unit, Math.max(hottestLine, hottestInstruction));
  const word = (/** @type {string} */ text) => element("p", { className: "note" }, prose(text));
  const columns = sides.flatMap(({ side, listings, instructions }, at) => {
    const lines = listings.flatMap(({ file, note, lines }) => [
      ...(note ? [word(note)] : []),
      codeCard(fittedPath(file), lines, amount, hottestLine),
    ]);
    if (!lines.length) lines.push(word(whyNone(side, picked.frame)));
    const machine = instructions.length ? [codeCard("hot instructions", instructions, amount, hottestInstruction)] : [];
    if (difference) return [[element("h4", {}, difference.titles[at]), ...lines, ...machine]];
    return listings.length && machine.length ? [lines, machine] : [[...lines, ...machine]];
  });
  byId("source-name").textContent = nameOf(picked.frame);
  byId("listings").replaceChildren(...columns.map((column) => element("div", {}, ...column)));
  byId("cold-label").hidden = !byId("listings").querySelector(".long");
}
