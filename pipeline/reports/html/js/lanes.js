// The rows of the timeline: the regions, a lane for each thread or rank, and the axis.
import { byActivity, SHARES, sharesOf } from "page/ledger.js";
import { fittedThread } from "page/names.js";
import { weightsBy } from "page/run.js";
import { bar, element, span } from "page/text.js";

const MOST_NAMED_LANES = 32;
const MOST_REGIONS = 12;
const LEAST_OF_A_RANK = 0.01;
const LANE_PIXELS = 30;
const ALL_LANES_PIXELS = 540;
const LABEL_PIXELS = 15;
const PALENESS = ["palest", "paler", "pale", ""];
const PALE_BELOW = [0.4, 0.6, 0.8];

// Among many, a rank's threads share a lane until that rank is chosen. A helper that hardly runs gets none.
/** @type {(run: Run, chosen: Maybe<Lane>) => Lane[]} */
export function lanesShown({ lanes, samples }, chosen) {
  const weights = weightsBy(samples, ({ thread }) => thread);
  const teams = lanes.flatMap(({ threads }) => {
    const least = LEAST_OF_A_RANK * d3.sum(threads, (thread) => weights.get(thread));
    const busy = threads.filter((thread) => Number(weights.get(thread)) >= least);
    return busy.length > 1 ? busy : [];
  });
  const shown = teams.length <= MOST_NAMED_LANES ? teams : teams.filter(({ rank }) => rank === chosen?.threads[0].rank);
  const isShown = (/** @type {Thread} */ thread) => thread.rank == null || shown.includes(thread);
  return lanes.filter((lane) => lane.isRank || lane === chosen || isShown(lane.threads[0]));
}

/** @type {(width: number, paths: [className: string, outline: string][]) => SVGSVGElement} */
function track(width, paths) {
  const made = d3.create("svg").attr("viewBox", `0 0 ${width} 1`).attr("preserveAspectRatio", "none");
  for (const [className, outline] of paths) made.append("path").attr("class", className).attr("d", outline);
  return /** @type {SVGSVGElement} */ (made.node());
}

/** @type {(x: number, y: number, width: number, height: number) => string} */
const box = (x, y, width, height) => `M${x} ${y}h${width}v${height}h${-width}z`;

/** @type {(run: Run, samples: Sample[]) => Record<string, number>[]} */
function bySlot(run, samples) {
  const slots = d3.range(run.slots).map(() => /** @type {Record<string, number>} */ ({}));
  for (const { slot, stack, weight } of samples) {
    slots[slot][stack.activity] = (slots[slot][stack.activity] ?? 0) + weight;
  }
  return slots;
}

// A slot's shares are stacked. A thin lane has no room for that, so it shows the largest, paler for a smaller share.
/** @type {(slots: Record<string, number>[], full: number, isThin: boolean) => [string, string][]} */
function outlines(slots, full, isThin) {
  const paths = /** @type {Record<string, string>} */ ({});
  /** @type {(className: string, outline: string) => string} */
  const add = (className, outline) => (paths[className] = (paths[className] ?? "") + outline);
  slots.forEach((parts, slot) => {
    const shares = sharesOf(parts, Math.max(full, d3.sum(Object.values(parts))));
    const largest = d3.greatest(shares, ([, share]) => share);
    if (isThin && largest) add(`${largest[0]} ${PALENESS[d3.bisect(PALE_BELOW, largest[1])]}`, box(slot, 0, 1, 1));
    let filled = 0;
    for (const [kind, share] of isThin ? [] : shares) {
      add(kind, box(slot, +(1 - filled).toFixed(3), 1, -share.toFixed(3)));
      filled += share;
    }
  });
  return Object.entries(paths);
}

/** @type {(run: Run, lanes: Lane[], samples: Sample[], unit: string) => HTMLElement[]} */
export function laneRows(run, lanes, samples, unit) {
  const byThread = d3.group(samples, ({ thread }) => thread);
  const own = lanes.map(({ threads }) => threads.flatMap((thread) => byThread.get(thread) ?? []));
  const [slots, totals] = [own.map((one) => bySlot(run, one)), own.map(byActivity)];
  const sum = (/** @type {Record<string, number>} */ parts) => d3.sum(Object.values(parts));
  const [fullest, longest] = [d3.max(slots.flat(), sum) ?? 0, d3.max(totals, sum) ?? 0];
  const pixels = Math.max(2, Math.min(LANE_PIXELS, Math.floor(ALL_LANES_PIXELS / lanes.length)));
  const named = 2 ** Math.ceil(Math.log2(Math.max(1, LABEL_PIXELS / pixels)));
  return lanes.map((lane, at) => {
    const cores = lane.isRank ? Math.max(1, Math.round(fullest / run.slotSeconds)) : 1;
    const full = unit === "seconds" ? cores * run.slotSeconds : fullest;
    const isInRank = !lane.isRank && lane.threads[0].rank != null;
    const name = isInRank ? lane.name.replace(/^rank \d+: /, "") : lane.name;
    const label = span(`label ${isInRank ? "inner" : ""}`, at % named ? "" : fittedThread(name));
    const drawn = track(run.slots, outlines(slots[at], full, pixels < 8));
    const properties = { className: `lane ${pixels < LABEL_PIXELS ? "thin" : ""}`, style: `height: ${pixels}px` };
    return element("div", properties, label, drawn, bar(sharesOf(totals[at], longest)));
  });
}

// Under MPI, a region's row is that of the chosen rank, or else of the first that has it.
/** @type {(run: Run, chosen: Maybe<Lane>) => [region: string, row: HTMLElement][]} */
export function regionRows(run, chosen) {
  const groups = [...d3.group(run.intervals, ([region]) => region)];
  return groups.slice(0, MOST_REGIONS).map(([region, ofRanks]) => {
    const [, rank, times] = ofRanks.find((one) => one[1] === chosen?.threads[0].rank) ?? ofRanks[0];
    const seconds = run.slots * run.slotSeconds;
    const boxes = d3
      .range(0, times.length, 2)
      .map((at) => box(times[at], 0, Math.max(times[at + 1] - times[at], seconds / 1000), 1));
    const row = [span("label", region), track(seconds, [["is-region", boxes.join("")]])];
    const whose = span("note", rank == null ? "" : `rank ${rank}`);
    return [region, element("div", { className: "lane region" }, ...row, whose)];
  });
}

/** @param {Run} run */
export function axisRow({ slots, slotSeconds }) {
  const seconds = slots * slotSeconds;
  const ticks = d3
    .ticks(0, seconds, 5)
    .filter((time) => time < 0.88 * seconds)
    .map((time) => element("span", { style: `left: ${(100 * time) / seconds}%` }, `${time} s`));
  return element("div", { className: "lane axis note" }, span(""), span("ticks", ...ticks), span("sum", "in all"));
}

/** @param {Run} run */
export function activitiesOf(run) {
  const present = new Set(run.samples.map(({ stack }) => stack.activity));
  return Object.keys(SHARES).filter((key) => present.has(key));
}
