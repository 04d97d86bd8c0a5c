// A plot along each axis, with speed-up and efficiency where the axis counts threads or ranks.
import { CASES, DATA, scaleTop } from "page/profile.js";
import { byId, element, figure, inUnit, options, span } from "page/text.js";

const SERIES_COLORS = ["#3f7fe8", "#e2802b", "#26a269", "#c65bb4", "#d9484f", "#1aa5b8", "#8e6fe0", "#a08a2c"];
export let plots = /** @type {Plot[]} */ ([]);

/** @param {Case} selected */
export function drawPlots(selected) {
  for (const plot of plots) plot.destroy();
  byId("plots").replaceChildren();
  const charts = DATA.plots.flatMap((axis) => chartsAlong(axis, selected));
  // All boxes are added before any plot is drawn, because their number decides their width.
  const hosts = charts.map(({ title, axis }) => {
    const [host, heading] = [element("div", {}), element("h3", {}, `${title} by ${axis.name}`)];
    const omitted = axis.lines.length - SERIES_COLORS.length;
    const note = span("note", omitted > 0 ? `${figure(omitted)} more lines: select a case to see its own.` : "");
    byId("plots").append(element("figure", { className: "card" }, heading, host, note));
    return host;
  });
  plots = charts.map((chart, index) => drawPlot(hosts[index], chart));
}

/** @type {(axis: Axis, selected: Case) => Chart[]} */
function chartsAlong(axis, selected) {
  const measure = DATA.measures[Number(byId("measure").value)];
  const first = axis.lines.slice(0, SERIES_COLORS.length);
  const own = axis.lines.find(({ cases }) => cases.includes(selected.index));
  const lines = !own || first.includes(own) ? first : first.with(-1, own);
  /** @type {(title: string, format: Format, points: (line: Axis["lines"][0]) => Maybe<Estimate>[]) => Chart} */
  const chart = (title, format, points) => {
    const series = lines.map((line) => ({ label: line.label, points: points(line) }));
    return { axis, title, format, series: series.filter((one) => one.points.some(Boolean)) };
  };
  /** @param {number | null} index */
  const measured = (index) =>
    index == null || (CASES[index].cut && measure === DATA.measures[0]) ? null : measure.values[index];
  /** @type {(ratio: number | null) => Maybe<Estimate>} */
  const point = (ratio) => (ratio ? [ratio] : null);
  const speedup = chart(
    axis.weak ? "scaled speed-up" : "speed-up",
    (value) => `${+value.toFixed(2)}×`,
    (line) => line.speedup.map(point),
  );
  const efficiency = chart(
    axis.weak ? "weak efficiency" : "efficiency",
    (value) => `${Math.round(100 * value)}%`,
    (line) => line.efficiency.map(point),
  );
  return [
    chart(
      measure.name,
      measure.unit === "bytes" ? inUnit("bytes") : (value) => figure(value) + (measure.unit && " s"),
      (line) => line.cases.map(measured),
    ),
    { ...speedup, ideal: axis.counts?.map((count, _, counts) => count / Math.min(...counts)) },
    { ...efficiency, ideal: axis.values.map(() => 1) },
  ].filter(({ series }) => series.length);
}

// Values that are not numbers are spaced evenly, and their line is dotted because nothing lies between them.
/** @type {(host: HTMLElement, chart: Chart) => Plot} */
function drawPlot(host, { axis, series, format, ideal }) {
  const [muted, line] = ["--muted", "--line"].map((name) => getComputedStyle(host).getPropertyValue(name));
  const places = axis.places ?? axis.values.map((_, index) => index);
  const [first, last] = [places[0], places[places.length - 1]];
  const margin = axis.places ? 0.06 * (last - first) : 0.3;
  /** @type {Maybe<Estimate>[]} */
  const estimates = [[0], ...series.flatMap(({ points }) => points), ideal && [Math.max(...ideal)]];
  const axisStyle = { stroke: muted, grid: { stroke: line, width: 1 }, ticks: { show: false } };
  const lineStyle = { spanGaps: true, ...(axis.places ? { width: 2 } : { width: 1, dash: [2, 4] }) };
  /** @type {(plot: Plot, mean: number | null) => string} */
  const value = (_, mean) => (mean == null ? "" : format(mean));
  /** @type {PlotOptions} */
  const settings = {
    width: host.clientWidth,
    height: 170,
    cursor: { drag: { x: false }, y: false },
    scales: {
      x: { time: false, range: [first - margin, last + margin] },
      y: { range: [1.08 * (d3.min(estimates, (one) => one?.[0]) ?? 0), 1.08 * scaleTop(estimates) || 1] },
    },
    axes: [
      { ...axisStyle, size: 26, splits: () => places, values: (plot) => tickLabels(plot, places, axis.values) },
      { ...axisStyle, size: 58, values: (_, ticks) => ticks.map(format) },
    ],
    series: [
      { label: axis.name, value: (_, place) => axis.values[places.indexOf(place)] ?? "" },
      ...series.map(({ label }, index) => {
        const stroke = SERIES_COLORS[index];
        return { ...lineStyle, label: label || "mean", stroke, value, points: { show: true, size: 7, fill: stroke } };
      }),
      ...(ideal ? [{ label: "ideal", stroke: muted, dash: [4, 4], value, points: { show: false } }] : []),
    ],
    hooks: { draw: [(plot) => drawWhiskers(plot, places, series)] },
  };
  const means = series.map(({ points }) => points.map((point) => point?.[0] ?? null));
  return new uPlot(settings, [places, ...means, ...(ideal ? [ideal] : [])], host);
}

// A label that would touch the one before it is left out.
/** @type {(plot: Plot, places: number[], labels: string[]) => (string | null)[]} */
function tickLabels(plot, places, labels) {
  let taken = -Infinity;
  return labels.map((text, index) => {
    const label = text.length > 18 ? `${text.slice(0, 17)}…` : text;
    const [middle, half] = [plot.valToPos(places[index], "x"), 3.5 * label.length + 3];
    if (middle - half < taken) return null;
    taken = middle + half;
    return label;
  });
}

/** @type {(plot: Plot, places: number[], series: Chart["series"]) => void} */
function drawWhiskers(plot, places, series) {
  const { ctx, bbox } = plot;
  /** @param {number} value */
  const height = (value) => Math.min(bbox.top + bbox.height, Math.max(bbox.top, plot.valToPos(value, "y", true)));
  const width = 3 * devicePixelRatio;
  ctx.save();
  ctx.globalAlpha = 0.35;
  series.forEach(({ points }, index) => {
    ctx.fillStyle = SERIES_COLORS[index];
    points.forEach((point, at) => {
      if (point?.[1] == null || point[2] == null || !plot.series[index + 1].show) return;
      const [top, bottom] = [height(point[2]), height(point[1])];
      ctx.fillRect(plot.valToPos(places[at], "x", true) - width / 2, top, width, bottom - top);
    });
  });
  ctx.restore();
}

/** @param {() => void} redraw */
export function setUpPlots(redraw) {
  byId("measure").append(...options(DATA.measures.map(({ name }) => name)));
  byId("measure").hidden = DATA.measures.length < 2;
  byId("measure").onchange = redraw;
  byId("along").hidden = !DATA.plots.length;
  addEventListener("resize", redraw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
}
