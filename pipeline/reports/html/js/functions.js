// The function table, and the callers and callees of one function.
import { functionsOf, matchingRows, nameOf, neighbours } from "page/profile.js";
import { barColumn, changeColumn, drawTable, frameColumns, nameColumn, numberColumn, pickRow } from "page/table.js";
import { byId, inUnit, percent } from "page/text.js";

/** @type {(view: ProfileView, onPick: PickFrame) => void} */
export function drawFunctions(view, onPick) {
  const { profile, difference } = view;
  /** @type {(key: WeightKind) => Column<FunctionRow>} */
  const share = (key) => numberColumn("share", (row) => row[key] / profile.total, percent, "note");
  /** @type {(key: WeightKind) => (row: FunctionRow) => boolean} */
  const noisy = (key) => (row) => Boolean(difference?.isNoise(row.frame, key));
  /** @type {typeof share} */
  const change = (key) => changeColumn(key, (row) => row.change?.[key], profile.unit, noisy(key));
  const rows = difference?.functions ?? functionsOf(profile);
  const longest = d3.max(rows, (row) => row.total) ?? 0;
  /** @type {(row: FunctionRow) => BarPart[]} */
  const parts = ({ self, total }) => [
    ["own", self / longest],
    ["rest", (total - self) / longest],
  ];
  const isNoise = (/** @type {FunctionRow} */ row) => noisy("self")(row) && noisy("total")(row);
  drawTable("functions", matchingRows(rows, view), { onPick: (row) => onPick(row.frame), isNoise }, [
    ...frameColumns,
    numberColumn("self", (row) => row.self, inUnit(profile.unit)),
    share("self"),
    difference ? change("self") : barColumn(parts),
    numberColumn("total", (row) => row.total, inUnit(profile.unit)),
    difference ? change("total") : share("total"),
  ]);
}

/** @type {(view: ProfileView, onPick: PickFrame) => void} */
export function drawCalls({ profile, stacks, frame }, onPick) {
  byId("function-name").textContent = byId("function-name").title = nameOf(frame);
  /** @type {(id: string, title: string, step: number) => void} */
  const draw = (id, title, step) =>
    drawTable(id, neighbours(stacks, frame, step), { most: 50, onPick: (row) => onPick(row.frame) }, [
      nameColumn(title),
      numberColumn("total", (row) => row.weight, inUnit(profile.unit)),
    ]);
  draw("callers", "called by", -1);
  draw("callees", "calls", 1);
  pickRow("functions", (row) => row.frame === frame);
}
