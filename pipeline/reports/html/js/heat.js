// The heat map: the self weight of the hottest functions in each case.
"use strict";

const HEAT_ROWS = 15;
const HEAT_COLUMNS = 48;

function drawHeat(selected, onPick) {
  const all = CASES.filter(hottest);
  byId("across").hidden = all.length < 2;
  if (all.length < 2) return;
  const start = Math.floor(Math.max(0, all.indexOf(selected)) / HEAT_COLUMNS) * HEAT_COLUMNS;
  const cases = all.slice(start, start + HEAT_COLUMNS);
  const selves = cases.map(({ profile }) => new Map(profile.functions));
  // Weights in different units have no common scale.
  const byShare = byId("heat-share").checked || cases.some(({ profile }) => profile.unit !== cases[0].profile.unit);
  const heat = (frame, at) => (selves[at].get(frame) ?? 0) / (byShare ? cases[at].profile.total : 1);
  const frames = hottestFrames(cases);
  const most = d3.max(frames, (frame) => d3.max(cases, (_, at) => heat(frame, at)));

  function cell(frame, one, at) {
    const value = heat(frame, at);
    const text = !value
      ? ""
      : byShare
        ? percent(value)
        : amount(value, one.profile.unit === "seconds" ? "seconds" : "");
    const style = `background: color-mix(in srgb, var(--heat) ${100 * Math.sqrt(value / most)}%, transparent)`;
    return element("td", { className: "number", title: one.title, style, onclick: () => onPick(one, frame) }, text);
  }
  const name = (text, title) => element("th", { className: "name", title }, text);
  const heading = (axis, index) =>
    element(
      "tr",
      {},
      name(axis, axis),
      ...cases.map((one) =>
        element("th", { className: `number ${one === selected ? "picked" : ""}` }, one.params[index]),
      ),
    );
  const row = (frame) =>
    element("tr", {}, name(nameOf(frame), FRAMES[frame].join(" in ")), ...cases.map((one, at) => cell(frame, one, at)));
  byId("heat").replaceChildren(
    element("thead", {}, ...DATA.axes.map(heading)),
    element("tbody", {}, ...frames.map(row)),
  );
  scrollToPicked(byId("heat"));
  byId("heat-note").textContent =
    all.length > cases.length ? `The ${cases.length} of ${figure(all.length)} cases around the selected one.` : "";
}

// By their largest share in any case, so that a short case's hot spot is not crowded out.
function hottestFrames(cases) {
  const shares = cases.flatMap(({ profile }) =>
    profile.functions.slice(0, HEAT_ROWS).map(([frame, self]) => [frame, self / profile.total]),
  );
  const least = d3.max(shares, ([, share]) => share) / 100;
  const ranked = d3.sort(
    shares.filter(([, share]) => share >= least),
    ([, share]) => -share,
  );
  return [...new Set(ranked.map(([frame]) => frame))].slice(0, HEAT_ROWS);
}
