// The timeline, and the choice of a thread, rank, region or stretch of time by pointer, keyboard or menu.
import { activitiesOf, axisRow, laneRows, lanesShown, regionRows } from "page/lanes.js";
import { legendEntry, SHARES } from "page/ledger.js";
import { nameOf } from "page/names.js";
import { describePart, hottestAtWork, partOf, runOf, samplesIn, stretchName, weightsBy } from "page/run.js";
import { bind, state, update, watch } from "page/state.js";
import { byId, inUnit } from "page/text.js";
import { PROFILE_KEYS, wholeProfile } from "page/view.js";

const HINT = "Drag over a stretch, or click a lane. Arrow keys, with Shift for a stretch, and Enter do the same.";
const WHOLE = { lane: "", versus: "", region: "", stretch: "" };

let rows = /** @type {{ part: Part, element: HTMLElement }[]} */ ([]);
// The cursor is where the pointer or the arrow keys are. A stretch reaches from the anchor to it.
const cursor = { row: 0, slot: 0, anchor: 0 };

/** @type {(id: "lane" | "versus" | "region", all: string, names: string[]) => void} */
function offer(id, all, names) {
  const options = names.map((name) => new Option(name, name, false, name === state[id]));
  byId(id).replaceChildren(new Option(all, ""), ...options);
  byId(id).hidden = !names.length;
}

/** @type {(run: Run, part: Part) => void} */
function drawMenus(run, part) {
  const names = run.lanes.length > 1 ? run.lanes.map(({ name }) => name) : [];
  offer("lane", run.lanes[0].isRank ? "all ranks" : "all threads", names);
  offer("versus", "nothing", part.lane ? names.filter((name) => name !== state.lane) : []);
  offer("region", "all regions", run.regions);
  byId("versus-label").hidden = byId("versus").hidden;
  byId("against").disabled = Boolean(byId("versus").value);
  byId("whole").disabled = !describePart(run, part);
}

// A thread with far more time in a slot than the slot lasts took it from its neighbours, so a gap need not be a wait.
/** @type {(run: Run, unit: string) => string} */
function whyBlank({ samples, slots, slotSeconds }, unit) {
  if (unit !== "seconds") return "no samples";
  const isOverfull = (/** @type {Sample[]} */ own) => {
    const sums = new Float64Array(slots);
    return own.some(({ slot, weight }) => (sums[slot] += weight) > 1.5 * slotSeconds);
  };
  if ([...d3.group(samples, ({ thread }) => thread).values()].some(isOverfull)) return "no samples (times are rough)";
  return samples.some(({ stack }) => stack.state !== "running") ? "no samples" : "waiting (no samples)";
}

/** @type {(run: Run, unit: string) => void} */
function drawRows(run, unit) {
  const { lane, region } = partOf(run, state);
  const lanes = lanesShown(run, lane);
  const drawn = laneRows(run, lanes, samplesIn(run, { region }), unit);
  rows = [
    ...regionRows(run, lane).map(([region, element]) => ({ part: { region }, element })),
    ...lanes.map((lane, at) => ({ part: { lane }, element: drawn[at] })),
  ];
  const pair = run.lanes.filter(({ name }) => [state.lane, state.versus].includes(name));
  const chosen = pair.flatMap(({ threads }) => threads);
  for (const { part, element } of rows) {
    const isIn = part.lane?.threads.some((one) => chosen.includes(one)) ?? part.region === region;
    if (part.lane ? lane : region) element.classList.add(isIn ? "chosen" : "out");
  }
  cursor.row = Math.min(cursor.row, rows.length - 1);
  cursor.anchor = cursor.slot = Math.min(cursor.slot, run.slots - 1);
  byId("rows").replaceChildren(...rows.map(({ element }) => element), axisRow(run));
  const entries = activitiesOf(run).map((key) => legendEntry(key, SHARES[key]));
  const blank = region ? "outside the region, or no samples" : whyBlank(run, unit);
  byId("timeline-legend").replaceChildren(...entries, legendEntry("blank", blank));
}

/** @type {(id: string, run: Run, stretch: Maybe<Stretch>) => void} */
function place(id, run, stretch) {
  byId(id).hidden = !stretch;
  if (!stretch) return;
  const [left, right] = [stretch[0], run.slots - stretch[1]].map((slots) => `${(100 * slots) / run.slots}%`);
  Object.assign(byId(id).style, { left, right });
}

/** @returns {Stretch} */
const dragged = () => [Math.min(cursor.anchor, cursor.slot), Math.max(cursor.anchor, cursor.slot) + 1];

/** @type {(run: Run, unit: string) => void} */
function showCursor(run, unit) {
  const { part, element } = rows[cursor.row];
  /** @type {Part} */
  const here = { region: partOf(run, state).region, ...part, stretch: [cursor.slot, cursor.slot + 1] };
  const samples = samplesIn(run, here);
  const doings = [...weightsBy(samples, ({ stack }) => stack.call || SHARES[stack.activity])];
  const amount = inUnit(unit, run.slotSeconds);
  const hottest = hottestAtWork(samples);
  const figures = doings.map(([what, weight]) => `${what} ${amount(weight)}`).join(", ") || "no samples";
  const where = hottest == null ? "" : ` · ${nameOf(hottest)}`;
  byId("timeline-details").textContent = `${describePart(run, here)}: ${figures}${where}`;
  place("cursor", run, here.stretch);
  Object.assign(byId("cursor").style, { top: `${element.offsetTop}px`, height: `${element.offsetHeight}px` });
}

function hideCursor() {
  byId("cursor").hidden = true;
  byId("timeline-details").textContent = HINT;
}

// Choosing a row again lets go of it. With Shift, a second lane is held against the first.
/** @type {(run: Run, isSecond: boolean) => void} */
function pickRow(run, isSecond) {
  const { lane, region } = rows[cursor.row].part;
  if (!lane) update({ region: region === state.region ? "" : region });
  else if (lane.name === state.lane) update({ lane: "", versus: "" });
  else if (isSecond && partOf(run, state).lane) update({ versus: lane.name });
  else update({ lane: lane.name, versus: "" });
}

/** @type {(run: Run, unit: string) => void} */
function listen(run, unit) {
  const host = byId("lanes");
  const within = (/** @type {number} */ value, /** @type {number} */ count) => Math.max(0, Math.min(count - 1, value));
  let pressedAt = /** @type {number | null} */ (null);
  /** @param {PointerEvent} event */
  function follow({ clientX, clientY }) {
    const { left, width, top } = byId("overlay").getBoundingClientRect();
    cursor.slot = within(Math.floor(((clientX - left) / width) * run.slots), run.slots);
    cursor.row = within(rows.findLastIndex(({ element }) => element.offsetTop <= clientY - top), rows.length);
    if (pressedAt == null) cursor.anchor = cursor.slot;
    showCursor(run, unit);
    return pressedAt != null && Math.abs(clientX - pressedAt) > 4;
  }
  host.onpointerdown = (event) => {
    if (event.button) return;
    follow(event);
    pressedAt = event.clientX;
    host.setPointerCapture(event.pointerId);
  };
  host.onpointermove = (event) => follow(event) && place("brush", run, dragged());
  host.onpointerup = (event) => {
    if (pressedAt == null) return;
    host.focus({ preventScroll: true });
    if (follow(event)) update({ stretch: stretchName(run, dragged()) });
    else pickRow(run, event.shiftKey);
  };
  host.onlostpointercapture = () => {
    pressedAt = null;
    place("brush", run, partOf(run, state).stretch);
  };
  host.onpointerleave = host.onblur = hideCursor;
  host.onfocus = () => showCursor(run, unit);
  host.onkeydown = (event) => {
    const across = { ArrowLeft: -1, ArrowRight: 1, Home: -run.slots, End: run.slots }[event.key];
    const down = { ArrowUp: -1, ArrowDown: 1, PageUp: -16, PageDown: 16 }[event.key];
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (across) {
      cursor.slot = within(cursor.slot + across, run.slots);
      if (event.shiftKey) update({ stretch: stretchName(run, dragged()) });
      else cursor.anchor = cursor.slot;
    } else if (down) cursor.row = within(cursor.row + down, rows.length);
    else if (["Enter", " "].includes(event.key)) pickRow(run, event.shiftKey);
    else if (event.key === "Escape") update(WHOLE);
    else return;
    event.preventDefault();
    showCursor(run, unit);
  };
}

export function setUpTimeline() {
  for (const key of /** @type {const} */ (["lane", "versus", "region"])) bind(key);
  byId("whole").onclick = () => update(WHOLE);
  watch(["case", "kind", "lane", "versus", "region"], () => {
    const [profile, run] = [wholeProfile(), runOf(wholeProfile())];
    byId("timeline").hidden = byId("timeline-legend").hidden = !run?.slotSeconds;
    if (!profile || !run?.slotSeconds) return;
    drawRows(run, profile.unit);
    listen(run, profile.unit);
    hideCursor();
  });
  watch(PROFILE_KEYS, () => {
    const run = runOf(wholeProfile());
    byId("parts").hidden = !run;
    byId("against").disabled = false;
    if (!run) return;
    const part = partOf(run, state);
    byId("parts-title").textContent = run.slotSeconds ? `Timeline of run ${run.name}` : `Parts of run ${run.name}`;
    drawMenus(run, part);
    place("brush", run, part.stretch);
  });
}
