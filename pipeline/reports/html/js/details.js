// A profile by source line, thread and rank, and the profiler's own metrics.
import { fittedLine, fittedPath } from "page/names.js";
import { matchingRows } from "page/profile.js";
import { amountColumn, barColumn, drawTable, nameColumn, numberColumn } from "page/table.js";
import { byId, percent } from "page/text.js";
import { pickFunction } from "page/view.js";

/** @param {string} file */
const folderOf = (file) => file.split("/").slice(0, -1).join("/");

/** @param {ProfileView} view */
export function drawLines(view) {
  const { lines, unit, total } = view.profile;
  drawTable("lines", matchingRows(lines, view), { unit, onPick: pickFunction }, [
    { title: "line", kind: "name", value: (row) => `${row.file.split("/").at(-1)}:${row.line}`, show: fittedLine },
    nameColumn("function"),
    amountColumn("self", (row) => row.self),
    numberColumn("share", (row) => row.self / total, percent, "note minor"),
    barColumn((row) => [["own", row.self / total]]),
    { title: "folder", kind: "name note minor", value: (row) => folderOf(row.file) || null, show: fittedPath },
  ]);
}

// Each part of a row's weight gets a column and a segment of one bar, unless it is zero in every row.
/**
 * @template {string} Key
 * @param {Record<NoInfer<Key>, number>[]} rows
 * @param {[key: Key, title: string, className: string][]} allParts
 * @returns {Column<Record<NoInfer<Key>, number>>[]}
 */
function partColumns(rows, allParts) {
  const parts = allParts.filter(([key]) => rows.some((row) => row[key]));
  const longest = d3.max(rows, (row) => d3.sum(parts, ([key]) => row[key])) ?? 0;
  /** @type {(part: (typeof parts)[0]) => Column<(typeof rows)[0]>} */
  const column = ([key, title, kind]) => amountColumn(title, (row) => row[key], undefined, `key-${kind}`);
  return [
    ...parts.map(column),
    barColumn((row) => parts.map(([key, , kind]) => [kind, row[key] / longest]), "chart wide"),
  ];
}

/** @param {ProfileView} view */
export function drawThreads({ profile: { threads, unit, weight, typical } }) {
  const parts = partColumns(threads, [
    ["running", unit === "seconds" ? "running" : "self", "own"],
    ["runnable", "waiting for a core", "held"],
    ["waiting", "waiting", "rest"],
  ]);
  byId("threads-note").textContent = `The busiest of run ${typical}, in ${weight}.`;
  drawTable("threads", threads, { unit }, [{ title: "thread", kind: "name", value: (row) => row.name }, ...parts]);
}

/** @param {ProfileView} view */
export function drawRanks({ profile: { ranks, imbalance, unit, weight, typical } }) {
  byId("ranks-note").textContent = `Run ${typical}, in ${weight}. ${imbalance}`;
  drawTable("ranks", ranks, { most: 16, unit }, [
    { title: "rank", value: (row) => row.rank },
    { title: "host", kind: "name note", value: (row) => row.host },
    ...partColumns(ranks, [
      ["own", "own work", "own"],
      ["mpi", "in MPI", "held"],
      ["spinning", "spinning in OpenMP", "rest"],
    ]),
    nameColumn("hottest function"),
  ]);
}

/** @param {Case} selected */
export function drawRunMetrics({ profilerMetrics }) {
  drawTable("run-metrics", profilerMetrics, { most: 20 }, [
    { title: "metric", value: ([name]) => name },
    numberColumn("mean", ([, value]) => value),
  ]);
}

/** @param {ProfileView} view */
export function drawFunctionMetrics(view) {
  const { names, rows } = view.profile.functionMetrics;
  /** @type {Column<(typeof rows)[0]>[]} */
  const columns = [nameColumn("function")];
  names.forEach((name, index) => columns.push(numberColumn(name, (row) => row.values[index])));
  drawTable("function-metrics", matchingRows(rows, view), { most: 12, onPick: pickFunction }, columns);
}
