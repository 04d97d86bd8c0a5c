// The table of cases.
"use strict";

function drawCases(onPick) {
  const [time, ...metrics] = DATA.measures;
  const longest = scaleTop(time.values);
  const mean =
    ({ values }) =>
    (one) =>
      values[one.index]?.[0];
  const margin =
    ({ values }) =>
    (one) =>
      values[one.index]?.[2] == null ? null : values[one.index][2] - values[one.index][0];
  const columns = [
    ...DATA.axes.map((axis) => ({ title: axis, kind: "value", value: (one) => one.params[DATA.axes.indexOf(axis)] })),
    {
      title: "runs",
      value: (one) => one.badges.join(),
      show: (_, one) => span("badges", ...one.badges.map(([kind, text]) => span(`status ${kind}`, text))),
    },
    numberColumn("time", mean(time), (value) => amount(value, time.unit)),
    numberColumn(`${DATA.confidence} interval`, margin(time), (value) => `± ${amount(value, time.unit)}`, "note"),
    { title: "", kind: "chart", value: (one) => time.values[one.index], show: (value) => whiskerBar(value, longest) },
    ...metrics.map((metric) =>
      numberColumn(metric.name, mean(metric), (value, one) => {
        const spread = margin(metric)(one);
        return span("", figure(value), span("note", spread == null ? "" : ` ± ${figure(+spread.toPrecision(2))}`));
      }),
    ),
    nameColumn("hottest function", (one) => hottest(one)?.[0]),
    numberColumn("share", (one) => hottest(one) && hottest(one)[1] / one.profile.total, percent),
    {
      title: "",
      kind: "number",
      value: (one) => one.profile,
      show: () => element("a", { href: "#explorer" }, "profile ↓"),
    },
  ];
  drawTable(byId("cases"), columns, CASES, { onPick });
}

const hottest = ({ profile }) => (profile?.status === "ok" ? profile.functions[0] : null);

// Of estimates as [mean, low, high]. A wide interval runs off the end, and does not flatten the means.
function scaleTop(estimates) {
  const highest = d3.max(estimates, (one) => one?.[0]);
  return Math.max(highest, Math.min(d3.max(estimates, (one) => one?.[2]) ?? highest, 1.3 * highest));
}

function whiskerBar([mean, low, high], longest) {
  const made = bar(["own", mean / longest]);
  const [left, right] = [low, longest - high].map((value) => percent(Math.max(0, value) / longest));
  if (high != null) made.append(element("b", { style: `left: ${left}; right: ${right}` }));
  return made;
}
