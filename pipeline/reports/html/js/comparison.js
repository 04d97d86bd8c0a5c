// Each case against its baseline, and the functions that account for the selected one's change.
"use strict";

const signedPercent = (share) => signed(share, percent);

function drawComparison(onPick) {
  const columns = [
    { title: "case", kind: "value", value: (row) => CASES[row.case].title },
    { title: "baseline", kind: "value note", value: (row) => CASES[row.baseline]?.title },
    numberColumn("change", (row) => row.change, signedPercent, "change"),
    numberColumn(
      "interval",
      (row) => row.low,
      (low, { high }) => `${signedPercent(low)} to ${signedPercent(high)}`,
      "note",
    ),
    { title: "verdict", value: (row) => row.verdict, show: (verdict) => span(`status ${verdict}`, verdict) },
    { title: "remark", kind: "note", value: (row) => row.remark || null },
  ];
  const classOf = ({ real }) => (real ? "" : "noise");
  drawTable(byId("comparison"), columns, DATA.comparison, { onPick, classOf });
}

function showComparison(selected, onPick) {
  const compared = DATA.comparison.find((row) => row.case === selected.index) ?? DATA.comparison[0];
  if (!compared) return;
  markRows(byId("comparison"), (row) => row === compared);
  const weight = (value) => amount(value, compared.unit);
  const change = (key) =>
    numberColumn(
      `${key} change`,
      (row) => row[key],
      (value, { real }) => changeCell(value, compared.unit, !real[key]),
    );
  const columns = [
    ...frameColumns,
    numberColumn("self before", (row) => row.before, weight),
    change("self"),
    change("total"),
    numberColumn("explains", (row) => row.explains, percent),
    { title: "verdict", value: (row) => row.verdict },
  ];
  const unlisted = compared.unlisted ? ` ${figure(compared.unlisted)} smaller changes are left out.` : "";
  byId("changes-note").textContent =
    `${CASES[compared.case].title} against ${CASES[compared.baseline]?.title}.${unlisted}`;
  const side = (title, key) => ({ title, kind: "value", value: (row) => row[key] ?? "(absent)" });
  const sides = [side("kind", "kind"), side("name", "name"), side("baseline", "old"), side("this case", "new")];
  drawTable(byId("differences"), sides, compared.differences);
  drawTable(byId("changes"), columns, compared.functions, {
    onPick: ({ frame }) => onPick(compared, frame),
    classOf: ({ real }) => (real.self || real.total ? "" : "noise"),
  });
}
