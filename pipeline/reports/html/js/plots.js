// A plot along each axis, with speed-up and efficiency where the axis counts threads or ranks.
import { horizontal, vertical } from "page/axes.js";
import { CASES, DATA } from "page/profile.js";
import { bind, state, watch } from "page/state.js";
import { byId, element, figure, inUnit, span } from "page/text.js";
import { selectedCase } from "page/view.js";

const SERIES_COLORS = ["#3f7fe8", "#e2802b", "#26a269", "#c65bb4", "#d9484f", "#1aa5b8", "#8e6fe0", "#a08a2c"];
export let plots = /** @type {Plot[]} */ ([]);

function drawPlots() {
  for (const plot of plots) plot.destroy();
  byId("plots").replaceChildren();
  const charts = DATA.plots.flatMap((axis) => chartsAlong(axis, selectedCase()));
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
  const measure = DATA.measures.find(({ name }) => name === state.measure) ?? DATA.measures[0];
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

// The line is dotted between values that are no numbers, because nothing lies between them.
/** @type {(host: HTMLElement, chart: Chart) => Plot} */
function drawPlot(host, { axis, series, format, ideal }) {
  const [muted, line] = ["--muted", "--line"].map((name) => getComputedStyle(host).getPropertyValue(name));
  const x = horizontal(axis, host.clientWidth - 90);
  /** @type {Estimate[]} */
  const estimates = series.flatMap(({ points }) => points.filter((point) => point != null));
  const y = vertical(estimates.concat(ideal?.map((value) => [value]) ?? []), format, x.isLog);
  const { places } = x;
  const scales = [x.isLog && axis.name, y.isLog && "values"].filter(Boolean).join(" and ");
  host.before(span("note scales", scales && `${scales} on a log scale`));
  host.after(element("ol", { className: "note" }, ...x.key.map((label) => element("li", {}, label))));
  const axisStyle = { stroke: muted, grid: { stroke: line, width: 1 }, ticks: { show: false } };
  const lineStyle = { spanGaps: true, ...(axis.places ? { width: 2 } : { width: 1, dash: [2, 4] }) };
  /** @type {(plot: Plot, mean: number | null) => string} */
  const value = (_, mean) => (mean == null ? "" : format(mean));
  /** @type {PlotOptions} */
  const settings = {
    width: host.clientWidth,
    height: 170 + x.reach,
    cursor: { drag: { x: false }, y: false },
    scales: { x: x.scale, y: y.scale },
    axes: [
      { ...axisStyle, ...x.ticks },
      { ...axisStyle, ...y.ticks, size: Math.max(Number(y.ticks.size), x.reach) },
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

/** @type {(plot: Plot, places: number[], series: Chart["series"]) => void} */
function drawWhiskers(plot, places, series) {
  const [{ ctx }, { min = 0, max = 0 }] = [plot, plot.scales.y];
  /** @param {number} value */
  const height = (value) => plot.valToPos(Math.min(max, Math.max(min, value)), "y", true);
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

export function setUpPlots() {
  byId("measure").append(...DATA.measures.map(({ name }) => new Option(name, name)));
  byId("measure").hidden = DATA.measures.length < 2;
  byId("along").hidden = !DATA.plots.length;
  bind("measure");
  watch(["case", "measure"], drawPlots);
  addEventListener("resize", drawPlots);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawPlots);
}
