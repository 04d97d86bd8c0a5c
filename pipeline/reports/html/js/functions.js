// The function table, and the callers and callees of one function.
"use strict";

function drawFunctions({ profile, difference, matching }, onPick) {
  const weight = (value) => amount(value, profile.unit);
  const share = (key) => numberColumn("share", (row) => row[key] / profile.total, percent, "note");
  const change = (key) =>
    numberColumn(
      `${key} change`,
      (row) => row.change?.[key],
      (value, { frame }) => changeCell(value, profile.unit, difference.isNoise(frame, key)),
    );
  const rows = difference?.functions ?? functionsOf(profile);
  const longest = d3.max(rows, (row) => row.total);
  const parts = ({ self, total }) => [
    ["own", self / longest],
    ["rest", (total - self) / longest],
  ];
  const columns = [
    ...frameColumns,
    numberColumn("self", (row) => row.self, weight),
    share("self"),
    difference ? change("self") : barColumn(parts),
    numberColumn("total", (row) => row.total, weight),
    difference ? change("total") : share("total"),
  ];
  drawTable(
    byId("functions"),
    columns,
    rows.filter(({ frame }) => !matching || matching.has(frame)),
    {
      onPick: ({ frame }) => onPick(frame),
      classOf: ({ frame }) => (difference?.isNoise(frame, "self") && difference.isNoise(frame, "total") ? "noise" : ""),
    },
  );
}

function drawCalls({ profile, stacks, frame }, onPick) {
  byId("function-name").textContent = byId("function-name").title = nameOf(frame);
  for (const [id, title, step] of [
    ["callers", "called by", -1],
    ["callees", "calls", 1],
  ]) {
    const columns = [
      nameColumn(title),
      numberColumn(
        "total",
        (row) => row.weight,
        (value) => amount(value, profile.unit),
      ),
    ];
    drawTable(byId(id), columns, neighbours(stacks, frame, step), { most: 50, onPick: (row) => onPick(row.frame) });
  }
  markRows(byId("functions"), (row) => row.frame === frame);
}
