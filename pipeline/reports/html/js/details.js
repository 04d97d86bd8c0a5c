// A profile by source line, thread and rank, and the profiler's own metrics.
import { matchingRows } from "page/profile.js";
import { barColumn, drawTable, nameColumn, numberColumn } from "page/table.js";
import { byId, inUnit, percent } from "page/text.js";

/** @type {(view: ProfileView, onPick: PickFrame) => void} */
export function drawLines(view, onPick) {
  const { lines, unit, total } = view.profile;
  drawTable("lines", matchingRows(lines, view), { onPick: (row) => onPick(row.frame) }, [
    { title: "line", kind: "name", value: (row) => `${row.file.split("/").at(-1)}:${row.line}` },
    nameColumn("function"),
    numberColumn("self", (row) => row.self, inUnit(unit)),
    numberColumn("share", (row) => row.self / total, percent, "note"),
    barColumn((row) => [["own", row.self / total]]),
    { title: "folder", kind: "name note", value: (row) => row.file.split("/").slice(0, -1).join("/") || null },
  ]);
}

// Each part of a row's weight gets a column and a segment of one bar, unless it is zero in every row.
/**
 * @template {string} Key
 * @param {Record<NoInfer<Key>, number>[]} rows
 * @param {string} unit
 * @param {[key: Key, title: string, className: string][]} allParts
 * @returns {Column<Record<NoInfer<Key>, number>>[]}
 */
function partColumns(rows, unit, allParts) {
  const parts = allParts.filter(([key]) => rows.some((row) => row[key]));
  const longest = d3.max(rows, (row) => d3.sum(parts, ([key]) => row[key])) ?? 0;
  /** @type {(part: (typeof parts)[0]) => Column<(typeof rows)[0]>} */
  const column = ([key, title, kind]) => numberColumn(title, (row) => row[key], inUnit(unit), `key-${kind}`);
  return [
    ...parts.map(column),
    barColumn((row) => parts.map(([key, , kind]) => [kind, row[key] / longest]), "chart wide"),
  ];
}

/** @param {Profile} profile */
export function drawThreads({ threads, unit, weight, typical }) {
  const parts = partColumns(threads, unit, [
    ["running", unit === "seconds" ? "running" : "self", "own"],
    ["runnable", "waiting for a core", "held"],
    ["waiting", "waiting", "rest"],
  ]);
  byId("threads-note").textContent = `The busiest of run ${typical}, in ${weight}.`;
  drawTable("threads", threads, {}, [{ title: "thread", kind: "name", value: (row) => row.name }, ...parts]);
}

/** @param {Profile} profile */
export function drawRanks({ ranks, imbalance, unit, weight, typical }) {
  byId("ranks-note").textContent = `Run ${typical}, in ${weight}. ${imbalance}`;
  drawTable("ranks", ranks, {}, [
    { title: "rank", value: (row) => row.rank },
    { title: "host", kind: "name note", value: (row) => row.host },
    ...partColumns(ranks, unit, [
      ["own", "own work", "own"],
      ["mpi", "in MPI", "held"],
      ["spinning", "spinning in OpenMP", "rest"],
    ]),
    nameColumn("hottest function"),
  ]);
}

/** @param {Case} selected */
export function drawRunMetrics({ profilerMetrics }) {
  drawTable("run-metrics", profilerMetrics, { most: Infinity }, [
    { title: "metric", value: ([name]) => name },
    numberColumn("mean", ([, value]) => value),
  ]);
}

/** @type {(view: ProfileView, onPick: PickFrame) => void} */
export function drawFunctionMetrics(view, onPick) {
  const { names, rows } = view.profile.functionMetrics;
  /** @type {Column<(typeof rows)[0]>[]} */
  const columns = [nameColumn("function")];
  names.forEach((name, index) => columns.push(numberColumn(name, (row) => row.values[index])));
  drawTable("function-metrics", matchingRows(rows, view), { most: 50, onPick: (row) => onPick(row.frame) }, columns);
}
