// Elements and formatted numbers. Text enters the page only as text nodes, so no name can become markup.

/** @type {<Id extends string>(id: Id) => ElementById<Id>} */
export const byId = (id) => /** @type {any} */ (document.getElementById(id));

/** @type {<Tag extends keyof Tags>(tag: Tag, properties: Properties<Tag>, ...children: Content[]) => Tags[Tag]} */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @type {(className: string, ...children: Content[]) => HTMLElement} */
export const span = (className, ...children) => element("span", { className }, ...children);

// Messages mark code with backticks.
/** @param {string} text */
export const prose = (text) =>
  span("", ...text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? element("code", {}, part) : part)));

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const FOUR_DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });

const SCIENTIFIC = new Intl.NumberFormat("en", { maximumSignificantDigits: 4, notation: "scientific" });

/** @type {Format} */
export function figure(value) {
  const size = Math.abs(value);
  if (size >= 1e9 || (size && size < 1e-4)) return SCIENTIFIC.format(value).toLowerCase();
  return (size >= 1000 ? WHOLE : FOUR_DIGITS).format(value);
}

/** @type {Format} */
export const percent = (share) => `${(100 * share).toFixed(1)}%`.replace("-", "−");
/** @type {(format: Format) => Format} */
export const signed = (format) => (value) => `${value < 0 ? "−" : "+"}${format(Math.abs(value))}`;

/** @type {Format} */
function size(bytes) {
  const power = [0, 1, 2, 3].filter((below) => Math.abs(bytes) >= 999.5 * 1000 ** below).length;
  return `${+(bytes / 1000 ** power).toPrecision(3)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

// A value that would round to zero keeps its first digit, down to three further places.
/** @type {(value: number, places: number) => string} */
function fixed(value, places) {
  const needed = [0, 1, 2, 3].find((more) => Number(value.toFixed(places + more))) ?? 0;
  return value.toFixed(places + needed).replace(/^-(?=[0.]+$)/, "");
}

// Times that stand together get one unit, which the largest of them decides.
/** @type {(unit: string, largest?: number) => Format} */
export const inUnit = (unit, largest) => (weight) => {
  if (unit === "bytes") return size(weight);
  if (unit !== "seconds") return `${figure(weight)} ${unit}`.trim();
  const deciding = largest ?? Math.abs(weight);
  return deciding >= 0.1 || !deciding ? `${fixed(weight, 3)} s` : `${fixed(1000 * weight, 1)} ms`;
};

/** @param {BarPart[]} parts */
export const bar = (parts) =>
  span(
    "bar",
    ...parts.map(([className, share]) => element("i", { className, style: `width: ${100 * (share || 0)}%` })),
  );
