// A profile by source line, thread and rank, and the profiler's own metrics.
"use strict";

function drawLines({ profile, matching }, onPick) {
  const columns = [
    { title: "line", kind: "name", value: (row) => `${row.file.split("/").at(-1)}:${row.line}` },
    nameColumn("function"),
    numberColumn(
      "self",
      (row) => row.self,
      (value) => amount(value, profile.unit),
    ),
    numberColumn("share", (row) => row.self / profile.total, percent, "note"),
    barColumn((row) => [["own", row.self / profile.total]]),
    { title: "folder", kind: "name note", value: (row) => row.file.split("/").slice(0, -1).join("/") || null },
  ];
  const rows = profile.lines.filter(({ frame }) => !matching || matching.has(frame));
  drawTable(byId("lines"), columns, rows, { onPick: ({ frame }) => onPick(frame) });
}

// Rows that are each made of parts, as [key, title, class]. A part that no row has is left out.
function partColumns(rows, allParts, unit) {
  const parts = allParts.filter(([key]) => rows.some((row) => row[key]));
  const longest = d3.max(rows, (row) => d3.sum(parts, ([key]) => row[key]));
  return [
    ...parts.map(([key, title, kind]) =>
      numberColumn(
        title,
        (row) => row[key],
        (value) => amount(value, unit),
        `key-${kind}`,
      ),
    ),
    { ...barColumn((row) => parts.map(([key, , kind]) => [kind, row[key] / longest])), kind: "chart wide" },
  ];
}

function drawThreads({ threads, unit, typical }) {
  const parts = [
    ["running", unit === "seconds" ? "running" : "self", "own"],
    ["runnable", "waiting for a core", "held"],
    ["waiting", "waiting", "rest"],
  ];
  const name = { title: "thread", kind: "name", value: (row) => row.name };
  byId("threads-note").textContent = `The busiest of run ${typical}.`;
  drawTable(byId("threads"), [name, ...partColumns(threads, parts, unit)], threads);
}

function drawRanks({ ranks, imbalance, unit, typical }) {
  const columns = [
    { title: "rank", value: (row) => row.rank },
    { title: "host", kind: "name note", value: (row) => row.host },
    ...partColumns(
      ranks,
      [
        ["own", "own work", "own"],
        ["mpi", "in MPI", "held"],
      ],
      unit,
    ),
    nameColumn("hottest function"),
  ];
  byId("ranks-note").textContent = `Run ${typical}. ${imbalance}`;
  drawTable(byId("ranks"), columns, ranks);
}

function drawRunMetrics(metrics) {
  const columns = [{ title: "metric", value: ([name]) => name }, numberColumn("mean", ([, value]) => value)];
  drawTable(byId("run-metrics"), columns, metrics, { most: Infinity });
}

function drawFunctionMetrics({ profile, matching }, onPick) {
  const { names, rows } = profile.functionMetrics;
  const columns = [
    nameColumn("function"),
    ...names.map((name, index) => numberColumn(name, (row) => row.values[index])),
  ];
  const found = rows.filter(({ frame }) => !matching || matching.has(frame));
  drawTable(byId("function-metrics"), columns, found, { most: 50, onPick: ({ frame }) => onPick(frame) });
}
