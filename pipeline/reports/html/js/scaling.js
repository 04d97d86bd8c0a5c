// The table of speed-up and efficiency.
import { legendEntry, SHARES, sharesOf } from "page/ledger.js";
import { CASES, DATA } from "page/profile.js";
import { amountColumn, barColumn, drawTable, numberColumn } from "page/table.js";
import { byId, percent } from "page/text.js";
import { selectCase, selectedCase } from "page/view.js";

/** @type {Format} */
const times = (ratio) => `${ratio.toFixed(2)}×`;

/** @type {(one: Case) => Record<string, number>} */
function timeOf({ ledger }) {
  const { sampled = 0, cpu = 0, work = sampled + cpu, ...others } = ledger?.unit === "seconds" ? ledger.parts : {};
  return { work, ...others };
}

export function drawScaling() {
  const [isWeak, selected] = [DATA.plots.some(({ weak }) => weak), selectedCase()];
  const rows = CASES.filter(({ scaling }) => scaling);
  const keys = Object.keys(SHARES).filter((key) => rows.some((one) => timeOf(one)[key]));
  byId("scaling-legend").replaceChildren(...keys.map((key) => legendEntry(key, SHARES[key])));
  drawTable("scaling", rows, { most: 16, unit: "seconds", onPick: selectCase, isPicked: (one) => one === selected }, [
    { title: "case", kind: "value", value: (one) => one.title },
    numberColumn("workers", (one) => one.scaling?.workers),
    amountColumn("wall time", (one) => DATA.measures[0].values[one.index]?.[0], undefined, "minor"),
    numberColumn(isWeak ? "scaled speed-up" : "speed-up", (one) => one.scaling?.speedup, times),
    numberColumn(isWeak ? "weak efficiency" : "efficiency", (one) => one.scaling?.efficiency, percent),
    barColumn((one) => sharesOf(timeOf(one)), "chart wide"),
    { title: "limited by", kind: "note", value: (one) => one.scaling?.limit || null },
  ]);
}
