// A profile by source line, thread and rank, and the profiler's own metrics.
import { byActivity } from "page/ledger.js";
import { fittedLine, fittedPath } from "page/names.js";
import { matchingRows } from "page/profile.js";
import { describePart, hottestAtWork, mpiCalls, partOf, runOf, samplesIn, weightsBy } from "page/run.js";
import { goTo, state } from "page/state.js";
import { amountColumn, barColumn, drawTable, nameColumn, numberColumn } from "page/table.js";
import { byId, percent } from "page/text.js";
import { pickFunction, wholeProfile } from "page/view.js";

/** @param {string} file */
const folderOf = (file) => file.split("/").slice(0, -1).join("/");

/** @param {ProfileView} view */
export function drawLines(view) {
  const { lines, unit, total } = view.profile;
  drawTable("lines", matchingRows(lines, view), { unit, onPick: pickFunction }, [
    { title: "line", kind: "name", value: (row) => `${row.file.split("/").at(-1)}:${row.line}`, show: fittedLine },
    nameColumn("function"),
    { title: "code", kind: "name minor", value: (row) => row.text },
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

// The tables of threads and ranks follow the region and the stretch. They keep all their rows, to choose from.
function chosenSamples() {
  const run = runOf(wholeProfile());
  if (!run) return null;
  const part = { ...partOf(run, state), lane: undefined };
  return { run, samples: samplesIn(run, part), name: describePart(run, part) };
}

/** @type {<Row>(run: Maybe<Run>, laneOf: (row: Row) => Maybe<string>) => TableOptions<Row>} */
const lanePicker = (run, laneOf) =>
  run && run.lanes.length > 1 ? { onPick: (row) => goTo("explorer", { lane: laneOf(row) ?? "", versus: "" }) } : {};

/** @type {(samples: Sample[]) => Profile["threads"]} */
const threadsIn = (samples) =>
  [...d3.group(samples, ({ thread }) => thread)]
    .map(([{ name }, own]) => {
      const states = Object.fromEntries(weightsBy(own, ({ stack }) => stack.state));
      return { name, running: 0, runnable: 0, waiting: 0, ...states };
    })
    .sort((a, b) => b.running - a.running);

/** @param {ProfileView} view */
export function drawThreads({ profile: { threads: whole, unit, weight, typical } }) {
  const chosen = chosenSamples();
  const threads = chosen && whole.length ? threadsIn(chosen.samples) : whole;
  /** @param {(typeof threads)[0]} row */
  const laneOf = (row) =>
    chosen?.run.lanes.findLast(({ threads }) => threads.some((one) => one.name === row.name))?.name;
  const parts = partColumns(threads, [
    ["running", unit === "seconds" ? "running" : "self", "own"],
    ["runnable", "waiting for a core", "queued"],
    ["waiting", "waiting", "rest"],
  ]);
  const part = chosen?.name ? `, ${chosen.name}` : "";
  byId("threads-note").textContent = `The busiest of run ${typical}${part}, in ${weight}.`;
  drawTable("threads", threads, { unit, ...lanePicker(chosen?.run, laneOf) }, [
    { title: "thread", kind: "name", value: (row) => row.name },
    ...parts,
  ]);
}

/** @param {Sample[]} samples */
function rankFigures(samples) {
  const { work = 0, mpi = 0, spinning = 0 } = byActivity(samples);
  return { own: work, mpi, spinning, frame: hottestAtWork(samples), call: mpiCalls(samples).at(0)?.[0] };
}

/** @param {ProfileView} view */
export function drawRanks({ profile: { ranks: whole, imbalance, unit, weight, typical } }) {
  const chosen = whole.length ? chosenSamples() : null;
  const byRank = d3.group(chosen?.samples ?? [], ({ thread }) => thread.rank);
  const ranks = whole.map((row) => ({ ...row, ...(chosen && rankFigures(byRank.get(row.rank) ?? [])) }));
  const [part, remark] = chosen?.name ? [`, ${chosen.name}`, ""] : ["", imbalance];
  byId("ranks-note").textContent = `Run ${typical}${part}, in ${weight}. ${remark}`;
  /** @param {(typeof ranks)[0]} row */
  const laneOf = (row) => `rank ${row.rank}`;
  drawTable("ranks", ranks, { most: 16, unit, ...lanePicker(chosen?.run, laneOf) }, [
    { title: "rank", value: (row) => row.rank },
    { title: "host", kind: "name note", value: (row) => row.host },
    ...partColumns(ranks, [
      ["own", "own work", "own"],
      ["mpi", "in MPI", "held"],
      ["spinning", "spinning in OpenMP", "spun"],
    ]),
    { title: "waits most in", kind: "name", value: (row) => row.call },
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
