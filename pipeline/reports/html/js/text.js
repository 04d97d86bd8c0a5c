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

/** @param {string[]} labels */
export const options = (labels) => labels.map((label, index) => new Option(label, String(index)));

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const FOUR_DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });

/** @type {Format} */
export const figure = (value) => (Math.abs(value) >= 1000 ? WHOLE : FOUR_DIGITS).format(value);
/** @type {Format} */
export const percent = (share) => `${(100 * share).toFixed(1)}%`.replace("-", "−");
/** @type {(format: Format) => Format} */
export const signed = (format) => (value) => `${value < 0 ? "−" : "+"}${format(Math.abs(value))}`;

/** @type {Format} */
function size(bytes) {
  const power = [0, 1, 2, 3].filter((below) => Math.abs(bytes) >= 999.5 * 1000 ** below).length;
  return `${+(bytes / 1000 ** power).toPrecision(3)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/** @type {(unit: string) => Format} */
export const inUnit = (unit) => (weight) => {
  if (unit === "bytes") return size(weight);
  if (unit !== "seconds") return `${figure(weight)} ${unit}`.trim();
  return Math.abs(weight) >= 0.1 || !weight ? `${weight.toFixed(3)} s` : `${(1000 * weight).toFixed(1)} ms`;
};

/** @param {BarPart[]} parts */
export const bar = (parts) =>
  span(
    "bar",
    ...parts.map(([className, share]) => element("i", { className, style: `width: ${100 * (share || 0)}%` })),
  );
