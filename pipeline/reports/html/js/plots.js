// A plot along each axis, with speed-up and efficiency where the axis counts threads or ranks.
"use strict";

const SERIES_COLORS = ["#3f7fe8", "#e2802b", "#26a269", "#c65bb4", "#d9484f", "#1aa5b8", "#8e6fe0", "#a08a2c"];
let plots = [];

function drawPlots(selected) {
  for (const plot of plots) plot.destroy();
  byId("plots").replaceChildren();
  const measure = DATA.measures[byId("measure").value];
  const wanted = DATA.plots.flatMap((axis) => {
    const lines = linesAround(axis.lines, selected);
    const series = (points) =>
      lines.map((line) => ({ label: line.label, points: points(line) })).filter(({ points }) => points.some(Boolean));
    const measured = (index) => (CASES[index]?.cut && measure === DATA.measures[0] ? null : measure.values[index]);
    const common = { axis, left: axis.lines.length - lines.length };
    return [
      {
        ...common,
        title: measure.name,
        format: (value) => figure(value) + (measure.unit && " s"),
        series: series((line) => line.cases.map(measured)),
      },
      {
        ...common,
        title: "speed-up",
        format: (value) => `${+value.toFixed(2)}×`,
        ideal: axis.counts?.map((count) => count / axis.counts[0]),
        series: series((line) => line.speedup.map((value) => value && [value])),
      },
      {
        ...common,
        title: "efficiency",
        format: (value) => `${Math.round(100 * value)}%`,
        ideal: axis.counts?.map(() => 1),
        series: series((line) => line.efficiency.map((value) => value && [value])),
      },
    ].filter(({ series }) => series.length);
  });
  // All boxes first, since their number decides their width.
  const hosts = wanted.map(({ title, axis, left }) => {
    const host = element("div", {});
    const note = span("note", left ? `${figure(left)} more lines: select a case to see its own.` : "");
    byId("plots").append(
      element("figure", { className: "card" }, element("h3", {}, `${title} by ${axis.name}`), host, note),
    );
    return host;
  });
  plots = wanted.map((one, index) => drawPlot(hosts[index], one));
}

function linesAround(lines, selected) {
  const first = lines.slice(0, SERIES_COLORS.length);
  const own = lines.find(({ cases }) => cases.includes(selected.index));
  return !own || first.includes(own) ? first : first.with(-1, own);
}

// A point is [mean, low, high]. Values that are no numbers stand side by side, joined only by a dotted line.
function drawPlot(host, { axis, series, format, ideal }) {
  const style = getComputedStyle(host);
  const [muted, line] = ["--muted", "--line"].map((name) => style.getPropertyValue(name));
  const places = axis.places ?? axis.values.map((_, index) => index);
  const margin = axis.places ? 0.06 * (places.at(-1) - places[0]) : 0.3;
  const estimates = [[0], ...series.flatMap(({ points }) => points), ...(ideal ?? []).map((one) => [one])];
  const axisStyle = { stroke: muted, grid: { stroke: line, width: 1 }, ticks: { show: false } };
  const value = (_, mean) => (mean == null ? "" : format(mean));
  const options = {
    width: host.clientWidth,
    height: 170,
    cursor: { drag: { x: false }, y: false },
    scales: {
      x: { time: false, range: [places[0] - margin, places.at(-1) + margin] },
      y: { range: [1.08 * d3.min(estimates, (one) => one?.[0]), 1.08 * scaleTop(estimates) || 1] },
    },
    axes: [
      { ...axisStyle, size: 26, splits: () => places, values: (plot) => tickLabels(plot, places, axis.values) },
      { ...axisStyle, size: 58, values: (_, ticks) => ticks.map(format) },
    ],
    series: [
      { label: axis.name, value: (_, place) => axis.values[places.indexOf(place)] ?? "" },
      ...series.map(({ label }, index) => {
        const color = SERIES_COLORS[index];
        const joined = axis.places ? { width: 2 } : { width: 1, dash: [2, 4] };
        return {
          label: label || "mean",
          stroke: color,
          spanGaps: true,
          value,
          points: { show: true, size: 7, fill: color },
          ...joined,
        };
      }),
      ...(ideal ? [{ label: "ideal", stroke: muted, dash: [4, 4], value, points: { show: false } }] : []),
    ],
    hooks: { draw: [(plot) => drawWhiskers(plot, places, series)] },
  };
  const means = series.map(({ points }) => points.map((point) => point?.[0] ?? null));
  return new uPlot(options, [places, ...means, ...(ideal ? [ideal] : [])], host);
}

// A label that would touch the one before it is left out.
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

function drawWhiskers(plot, places, series) {
  const { ctx, bbox } = plot;
  const height = (value) => Math.min(bbox.top + bbox.height, Math.max(bbox.top, plot.valToPos(value, "y", true)));
  ctx.save();
  ctx.globalAlpha = 0.35;
  series.forEach(({ points }, index) => {
    ctx.fillStyle = SERIES_COLORS[index];
    points.forEach((point, at) => {
      if (point?.[2] == null || !plot.series[index + 1].show) return;
      const [top, bottom] = [height(point[2]), height(point[1])];
      ctx.fillRect(
        plot.valToPos(places[at], "x", true) - 1.5 * devicePixelRatio,
        top,
        3 * devicePixelRatio,
        bottom - top,
      );
    });
  });
  ctx.restore();
}

function setUpPlots() {
  const redraw = () => drawPlots(explorer.selected);
  fillSelect(
    byId("measure"),
    DATA.measures.map(({ name }) => name),
  );
  byId("measure").hidden = DATA.measures.length < 2;
  byId("measure").onchange = redraw;
  byId("along").hidden = !DATA.plots.length;
  addEventListener("resize", redraw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
}
