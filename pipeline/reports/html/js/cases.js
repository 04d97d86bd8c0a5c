// The table of cases.
import { nameOf } from "page/names.js";
import { CASES, DATA, hasOkProfile, isNotSampled, scaleTop, weightsOf } from "page/profile.js";
import { goTo } from "page/state.js";
import { amountColumn, drawTable, fittedColumn, numberColumn } from "page/table.js";
import { bar, element, inUnit, percent, span } from "page/text.js";
import { selectCase, selectedCase } from "page/view.js";

export function drawCases() {
  const [time, ...metrics] = DATA.measures;
  const [longest, selected] = [scaleTop(time.values), selectedCase()];
  drawTable("cases", CASES, { most: 16, unit: time.unit, onPick: selectCase, isPicked: (one) => one === selected }, [
    ...DATA.axes.map(axisColumn),
    { title: "runs", value: (one) => one.badges.join(), show: (_, one) => badges(one) },
    amountColumn(time.name, mean(time)),
    amountColumn(`${DATA.confidence} interval`, margin(time), (value, _, amount) => `± ${amount(value)}`, "note"),
    { title: "", kind: "chart", value: (one) => time.values[one.index], show: (value) => whiskerBar(value, longest) },
    amountColumn("CPU time", (one) => one.cpuTime),
    ...metrics.map(metricColumn),
    fittedColumn("hottest function", (one) => hottest(one)?.name),
    numberColumn(`share of ${weightsOf(CASES.filter(hasOkProfile))}`, (one) => hottest(one)?.share, percent),
    { title: "", kind: "number", value: (one) => one.profile, show: (_, one) => profileLink(one) },
  ]);
}

/** @type {(measure: Measure) => NumberOf<Case>} */
const mean = (measure) => (one) => measure.values[one.index]?.[0];

/** @type {typeof mean} */
const margin = (measure) => (one) => {
  const estimate = measure.values[one.index];
  return estimate?.[2] == null ? null : estimate[2] - estimate[0];
};

/** @type {(axis: string, index: number) => Column<Case>} */
const axisColumn = (axis, index) => ({ title: axis, kind: "value", value: (one) => one.params[index] });

/** @param {Measure} metric */
const metricColumn = (metric) =>
  numberColumn(metric.name, mean(metric), (value, one) => {
    const spread = margin(metric)(one);
    const amount = inUnit(metric.unit);
    return span("", amount(value), span("note", spread == null ? "" : ` ± ${amount(+spread.toPrecision(2))}`));
  });

/** @param {Case} one */
const badges = (one) => span("badges", ...one.badges.map(([kind, text]) => span(`status ${kind}`, text)));

/** @param {Case} one */
function profileLink({ label }) {
  const link = element("button", { className: "link", tabIndex: -1 }, "profile ↓");
  link.onclick = (event) => {
    event.stopPropagation();
    goTo("explorer", { case: label });
  };
  return link;
}

/** @param {Case} one */
function hottest(one) {
  if (!hasOkProfile(one)) return null;
  const found = one.profile.functions.find(([frame]) => !isNotSampled(frame));
  return found && { name: nameOf(found[0]), share: found[1] / one.profile.total };
}

/** @type {(estimate: Estimate, longest: number) => HTMLElement} */
function whiskerBar([mean, low, high], longest) {
  const made = bar([["own", mean / longest]]);
  if (low == null || high == null) return made;
  const [left, right] = [low, longest - high].map((value) => percent(Math.max(0, value) / longest));
  made.append(element("b", { style: `left: ${left}; right: ${right}` }));
  return made;
}
