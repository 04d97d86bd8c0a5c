// Each case against its baseline, and the functions that account for the selected case's change.
import { linkName } from "page/names.js";
import { CASES, DATA } from "page/profile.js";
import { goTo } from "page/state.js";
import { amountColumn, changeColumn, drawTable, frameColumns, numberColumn } from "page/table.js";
import { byId, figure, percent, prose, signed, span } from "page/text.js";
import { selectCase, selectedCase } from "page/view.js";

/** @type {(compared: Comparison) => Case | undefined} */
const baselineOf = ({ baseline }) => (baseline == null ? undefined : CASES[baseline]);

// A baseline's own comparison is that of the case which has changed most against it.
export function drawComparison() {
  const { index } = selectedCase();
  const againstIt = DATA.comparison.filter((row) => row.baseline === index);
  const compared =
    DATA.comparison.find((row) => row.case === index) ?? d3.greatest(againstIt, (row) => Math.abs(row.change ?? 0));
  drawVerdicts(compared);
  byId("compared").hidden = !compared;
  if (compared) drawChanges(compared, compared.case !== index);
}

/** @param {Comparison | undefined} compared */
function drawVerdicts(compared) {
  const change = signed(percent);
  /** @type {ShowNumber<Comparison>} */
  const interval = (low, { high }) => `${change(low)} to ${change(Number(high))}`;
  /** @type {TableOptions<Comparison>} */
  const options = {
    most: 12,
    onPick: (row) => selectCase(CASES[row.case]),
    isPicked: (row) => row === compared,
    isNoise: (row) => !row.real,
  };
  drawTable("comparison", DATA.comparison, options, [
    { title: "case", kind: "value", value: (row) => CASES[row.case].title },
    { title: "baseline", kind: "value note minor", value: (row) => baselineOf(row)?.title },
    numberColumn("change", (row) => row.change, change, "change"),
    numberColumn("interval", (row) => row.low, interval, "note"),
    { title: "verdict", value: (row) => row.verdict, show: (verdict) => span(`status ${verdict}`, verdict) },
    { title: "remark", kind: "note", value: (row) => row.remark || null, show: prose },
  ]);
}

/** @type {(compared: Comparison, isFromBaseline: boolean) => void} */
function drawChanges(compared, isFromBaseline) {
  const [{ title, label }, baseline] = [CASES[compared.case], baselineOf(compared)];
  const unlisted = compared.unlisted ? ` ${figure(compared.unlisted)} smaller changes are left out.` : "";
  const pair = `${title} against ${isFromBaseline ? "the selected baseline " : ""}${baseline?.title}`;
  byId("changes-note").textContent = `${pair}, in ${compared.weight}.${unlisted}`;
  drawTable("differences", compared.differences, { most: 20 }, [
    { title: "kind", kind: "value", value: (row) => row.kind },
    { title: "name", kind: "value", value: (row) => row.name },
    { title: "baseline", kind: "value", value: (row) => row.old ?? "(absent)" },
    { title: "this case", kind: "value", value: (row) => row.new ?? "(absent)" },
  ]);
  /** @type {(key: WeightKind) => Column<FunctionChange>} */
  const change = (key) =>
    changeColumn(
      `${key} change`,
      (row) => row[key],
      (row) => !row.real[key],
    );
  const isNoise = (/** @type {FunctionChange} */ { real }) => !real.self && !real.total;
  const onPick = (/** @type {FunctionChange} */ { frame }) =>
    goTo("explorer", { case: label, against: baseline?.label ?? "", kind: "", function: linkName(frame), zoom: "" });
  drawTable("changes", compared.functions, { most: 5, unit: compared.unit, onPick, isNoise }, [
    ...frameColumns,
    amountColumn("self before", (row) => row.before),
    change("self"),
    change("total"),
    numberColumn("explains", (row) => row.explains, percent),
    { title: "verdict", kind: "word", value: (row) => row.verdict },
  ]);
}
