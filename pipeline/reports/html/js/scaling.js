// The table of speed-up and efficiency.
import { sharesOf } from "page/ledger.js";
import { CASES, DATA } from "page/profile.js";
import { amountColumn, barColumn, drawTable, numberColumn } from "page/table.js";
import { percent } from "page/text.js";
import { selectCase, selectedCase } from "page/view.js";

export function drawScaling() {
  const [isWeak, selected] = [DATA.plots.some(({ weak }) => weak), selectedCase()];
  const rows = CASES.filter(({ scaling }) => scaling);
  drawTable("scaling", rows, { most: 16, unit: "seconds", onPick: selectCase, isPicked: (one) => one === selected }, [
    { title: "case", kind: "value", value: (one) => one.title },
    numberColumn("workers", (one) => one.scaling?.workers),
    amountColumn("wall time", (one) => DATA.measures[0].values[one.index]?.[0], undefined, "minor"),
    numberColumn(isWeak ? "scaled speed-up" : "speed-up", (one) => one.scaling?.speedup, (ratio) => `${ratio.toFixed(2)}×`),
    numberColumn(isWeak ? "weak efficiency" : "efficiency", (one) => one.scaling?.efficiency, percent),
    { ...barColumn((one) => (one.ledger?.unit === "seconds" ? sharesOf(one.ledger.parts) : [])), title: "the workers' time" },
    { title: "limited by", kind: "note", value: (one) => one.scaling?.limit || null },
  ]);
}
