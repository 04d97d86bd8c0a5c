// The function table, and the callers and callees of one function.
import { nameOf } from "page/names.js";
import { matchingRows, neighbours } from "page/profile.js";
import {
  amountColumn,
  barColumn,
  changeColumn,
  drawTable,
  fittedColumn,
  frameColumns,
  numberColumn,
} from "page/table.js";
import { byId, inUnit, percent, span } from "page/text.js";
import { pickFunction } from "page/view.js";

/** @param {ProfileView} view */
export function drawFunctions(view) {
  const { profile, difference, functions, picked } = view;
  /** @type {(key: WeightKind) => Column<FunctionRow>} */
  const share = (key) => numberColumn("share", (row) => row[key] / profile.total, percent, "note minor");
  /** @type {(key: WeightKind) => (row: FunctionRow) => boolean} */
  const noisy = (key) => (row) => Boolean(difference?.isNoise(row.frame, key));
  /** @type {typeof share} */
  const change = (key) => changeColumn(`${key} change`, (row) => row.change?.[key], noisy(key));
  const longest = d3.max(functions, (row) => row.total) ?? 0;
  /** @type {(row: FunctionRow) => BarPart[]} */
  const parts = ({ self, total }) => [
    ["own", self / longest],
    ["rest", (total - self) / longest],
  ];
  /** @type {TableOptions<FunctionRow>} */
  const options = {
    most: 15,
    unit: profile.unit,
    onPick: pickFunction,
    isPicked: (row) => row === picked,
    isNoise: (row) => noisy("self")(row) && noisy("total")(row),
  };
  drawTable("functions", matchingRows(functions, view), options, [
    ...frameColumns,
    amountColumn("self", (row) => row.self),
    share("self"),
    difference ? change("self") : barColumn(parts),
    amountColumn("total", (row) => row.total),
    difference ? change("total") : share("total"),
  ]);
}

/** @param {ProfileView} view */
export function drawCalls({ profile, difference, stacks, picked }) {
  const { frame, self, total, change } = picked;
  const amount = inUnit(profile.unit, Math.max(total, total - (change?.total ?? 0)));
  /** @type {(now: number, change?: number) => string} */
  const both = (now, change) => (change == null ? "" : `${amount(now - change)} → `) + amount(now);
  byId("function-name").textContent = nameOf(frame);
  byId("function-figures").textContent = `Self ${both(self, change?.self)}, total ${both(total, change?.total)}`;
  /** @type {(title: string, key: "now" | "before") => Column<Neighbour>} */
  const weight = (title, key) =>
    amountColumn(
      title,
      (row) => row[key],
      (value, row, amount) => (row.now || row.before ? amount(value) : span("note", "recursive")),
    );
  /** @type {(id: string, title: string, step: number, nobody: string) => void} */
  const draw = (id, title, step, nobody) =>
    drawTable(id, neighbours(stacks, frame, step), { most: 6, unit: profile.unit, onPick: pickFunction }, [
      fittedColumn(title, (row) => (row.frame == null ? nobody : nameOf(row.frame))),
      ...(difference ? [weight(difference.sides[0], "before")] : []),
      weight(difference?.sides[1] ?? "total", "now"),
    ]);
  draw("callers", "called by", -1, "(no caller)");
  draw("callees", "calls", 1, "(self)");
}
