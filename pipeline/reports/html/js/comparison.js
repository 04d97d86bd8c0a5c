// Each case against its baseline, and the functions that account for the selected case's change.
import { CASES, DATA } from "page/profile.js";
import { changeColumn, drawTable, frameColumns, numberColumn, pickRow } from "page/table.js";
import { byId, figure, inUnit, percent, signed, span } from "page/text.js";

/** @type {(compared: Comparison) => Case | undefined} */
export const baselineOf = ({ baseline }) => (baseline == null ? undefined : CASES[baseline]);

/** @param {(one: Case) => void} onPick */
export function drawComparison(onPick) {
  const change = signed(percent);
  /** @type {ShowNumber<Comparison>} */
  const interval = (low, { high }) => `${change(low)} to ${change(Number(high))}`;
  drawTable("comparison", DATA.comparison, { onPick: (row) => onPick(CASES[row.case]), isNoise: (row) => !row.real }, [
    { title: "case", kind: "value", value: (row) => CASES[row.case].title },
    { title: "baseline", kind: "value note", value: (row) => baselineOf(row)?.title },
    numberColumn("change", (row) => row.change, change, "change"),
    numberColumn("interval", (row) => row.low, interval, "note"),
    { title: "verdict", value: (row) => row.verdict, show: (verdict) => span(`status ${verdict}`, verdict) },
    { title: "remark", kind: "note", value: (row) => row.remark || null },
  ]);
}

/** @type {(selected: Case, onPick: (compared: Comparison, frame: Frame) => void) => void} */
export function showComparison(selected, onPick) {
  const compared = DATA.comparison.find((row) => row.case === selected.index) ?? DATA.comparison[0];
  if (!compared) return;
  pickRow("comparison", (row) => row === compared);
  const unlisted = compared.unlisted ? ` ${figure(compared.unlisted)} smaller changes are left out.` : "";
  const pair = `${CASES[compared.case].title} against ${baselineOf(compared)?.title}`;
  byId("changes-note").textContent = `${pair}, in ${compared.weight}.${unlisted}`;
  drawTable("differences", compared.differences, {}, [
    { title: "kind", kind: "value", value: (row) => row.kind },
    { title: "name", kind: "value", value: (row) => row.name },
    { title: "baseline", kind: "value", value: (row) => row.old ?? "(absent)" },
    { title: "this case", kind: "value", value: (row) => row.new ?? "(absent)" },
  ]);
  /** @type {(key: WeightKind) => Column<FunctionChange>} */
  const change = (key) =>
    changeColumn(
      key,
      (row) => row[key],
      compared.unit,
      (row) => !row.real[key],
    );
  const isNoise = (/** @type {FunctionChange} */ { real }) => !real.self && !real.total;
  drawTable("changes", compared.functions, { onPick: (row) => onPick(compared, row.frame), isNoise }, [
    ...frameColumns,
    numberColumn("self before", (row) => row.before, inUnit(compared.unit)),
    change("self"),
    change("total"),
    numberColumn("explains", (row) => row.explains, percent),
    { title: "verdict", value: (row) => row.verdict },
  ]);
}
