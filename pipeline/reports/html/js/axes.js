// The two axes of a plot: linear or logarithmic, with labels that fit.
import { scaleTop } from "page/profile.js";

const LETTER_PIXELS = 7;
const LONGEST_LABEL = 20;
const SLANT = Math.PI / 4;

/** @param {string[]} labels */
const widest = (labels) => LETTER_PIXELS * (d3.max(labels, (label) => label.length) ?? 0);
/** @param {number[]} places */
const closest = (places) => Math.min(...d3.pairs(places, (a, b) => b - a)) / (places[places.length - 1] - places[0]);

// It is logarithmic where that keeps the points much further apart. Values that are no numbers are spaced evenly.
// Labels that would touch are slanted. Those too long for that are numbered, and `key` has their text.
/** @type {(axis: Axis, pixels: number) => Horizontal} */
export function horizontal(axis, pixels) {
  const given = axis.places ?? axis.values.map((_, index) => index);
  const isLog = given[0] > 0 && closest(given.map(Math.log)) > 3 * closest(given);
  const places = isLog ? given.map(Math.log) : given;
  const [first, last] = [places[0], places[places.length - 1]];
  const margin = axis.places ? 0.06 * (last - first) : 0.5;
  const pixelsPerUnit = pixels / (last - first + 2 * margin);
  const fit = (/** @type {string[]} */ labels) =>
    widest(labels) + 4 <= closest(places) * (last - first) * pixelsPerUnit;
  const isKeyed = !fit(axis.values) && widest(axis.values) > LONGEST_LABEL * LETTER_PIXELS;
  const texts = isKeyed ? axis.values.map((_, index) => `${index + 1}`) : axis.values;
  const isSlanted = !fit(texts);
  let taken = -Infinity;
  const labels = texts.map((text, index) => {
    if (isSlanted && places[index] * pixelsPerUnit < taken + 2 * LETTER_PIXELS) return null;
    taken = places[index] * pixelsPerUnit;
    return text;
  });
  const reach = isSlanted ? Math.round(widest(texts) * Math.sin(SLANT)) : 0;
  return {
    isLog,
    places,
    reach,
    key: isKeyed ? axis.values : [],
    scale: { time: false, range: [first - margin, last + margin] },
    ticks: { size: 26 + reach, rotate: isSlanted ? 45 : 0, space: 1, splits: () => places, values: () => labels },
  };
}

// A linear axis includes zero. Beside a logarithmic horizontal one, a smaller spread is enough to follow suit.
/** @type {(estimates: Estimate[], format: Chart["format"], isBesideLog: boolean) => Vertical} */
export function vertical(estimates, format, isBesideLog) {
  const [lowest = 0, highest = 0] = d3.extent(estimates, ([mean]) => mean);
  const isLog = lowest > 0 && highest / lowest >= (isBesideLog ? 16 : 100);
  const top = Math.max(0, 1.08 * scaleTop(estimates));
  const [low, high] = isLog ? [lowest / 1.6, highest * 1.6] : [Math.min(0, 1.08 * lowest), top || Number(lowest >= 0)];
  const powers = () => d3.ticks(Math.log10(low), Math.log10(high), 4).filter(Number.isInteger);
  const splits = isLog ? powers().map((power) => Number(`1e${power}`)) : d3.ticks(low, high, 4);
  const labels = splits.map(format);
  return {
    isLog,
    scale: { distr: isLog ? 3 : 1, range: [low, high] },
    ticks: { size: widest(labels) + 16, space: 1, splits: () => splits, filter: () => splits, values: () => labels },
  };
}
