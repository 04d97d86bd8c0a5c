// The bar that accounts for all of the time: that of the case, or of the chosen part and the one it is held against.
import { mpiCalls, weightsBy } from "page/run.js";
import { bar, byId, element, inUnit, percent, span } from "page/text.js";
import { selectedCase, view } from "page/view.js";

const NOTABLE_CALL = 0.005;

// A share is drawn in the colour of the class `is-KEY`.
/** @type {Record<string, string>} */
export const SHARES = {
  work: "running",
  sampled: "sampled",
  cpu: "on a core",
  held: "held at the peak",
  spinning: "spinning in OpenMP",
  mpi: "MPI",
  unseen: "not sampled",
  runnable: "waiting for a core",
  waiting: "waiting",
  resident: "all else, such as code and the allocator's reserve",
};

/** @type {(key: string, ...text: Content[]) => HTMLElement} */
export const legendEntry = (key, ...text) => span("entry", element("i", { className: `is-${key}` }), ...text);

/** @type {(parts: Record<string, number>, whole?: number) => BarPart[]} */
export const sharesOf = (parts, whole = d3.sum(Object.values(parts))) =>
  Object.keys(SHARES).flatMap((key) => (parts[key] ? [[`is-${key}`, parts[key] / whole]] : []));

/** @param {Sample[]} samples */
export const byActivity = (samples) => Object.fromEntries(weightsBy(samples, ({ stack }) => stack.activity));

/** @type {(profile: Profile) => Ledger[]} */
function ledgerOfPart({ part, unit }) {
  if (!part || unit === "bytes") return [];
  return [{ title: part.name, unit, parts: byActivity(part.samples), calls: mpiCalls(part.samples) }];
}

export function drawLedger() {
  const sides = view?.profile.part ? [view.profile, view.difference?.before ?? []].flat() : null;
  const ledgers = sides ? sides.flatMap(ledgerOfPart) : [selectedCase().ledger ?? []].flat();
  const totals = ledgers.map(({ parts }) => d3.sum(Object.values(parts)));
  const longest = Math.max(...totals);
  const rows = ledgers.map(({ title, unit, parts, calls = [] }, at) => {
    const amount = inUnit(unit, longest);
    const entries = Object.keys(SHARES)
      .filter((key) => parts[key])
      .map((key) => legendEntry(key, `${SHARES[key]} ${amount(parts[key])} (${percent(parts[key] / totals[at])})`));
    const notable = calls.slice(0, 3).filter(([, weight]) => weight >= NOTABLE_CALL * totals[at]);
    const named = notable.map(([call, weight]) => `${call} ${amount(weight)}`).join(", ");
    const waits = named ? [span("calls", `Waits in ${named}`)] : [];
    const legend = element("p", { className: "legend" }, element("b", {}, title), ...entries, ...waits);
    return element("div", {}, legend, bar(sharesOf(parts, longest)));
  });
  byId("ledger").replaceChildren(...rows);
  byId("ledger").hidden = !rows.length;
}
