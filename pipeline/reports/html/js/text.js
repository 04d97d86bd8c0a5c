// Elements and figures. Text enters the page only as text nodes, so no name can become markup.
"use strict";

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const span = (className, ...children) => element("span", { className }, ...children);

function fillSelect(select, labels) {
  select.append(...labels.map((label, index) => new Option(label, index)));
}

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const FOUR_DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });

const figure = (value) => (Math.abs(value) >= 1000 ? WHOLE : FOUR_DIGITS).format(value);
const percent = (share) => `${(100 * share).toFixed(1)}%`.replace("-", "−");
const signed = (value, format) => `${value < 0 ? "−" : "+"}${format(Math.abs(value))}`;

function amount(weight, unit) {
  if (unit !== "seconds") return `${figure(weight)} ${unit}`.trim();
  return Math.abs(weight) >= 0.1 || !weight ? `${weight.toFixed(3)} s` : `${(1000 * weight).toFixed(1)} ms`;
}

const changeCell = (change, unit, isNoise) =>
  span(
    isNoise ? "noise" : "",
    signed(change, (size) => amount(size, unit)),
  );

// Parts of one bar, as [class, share of the full width].
function bar(...parts) {
  const part = ([className, share]) => element("i", { className, style: `width: ${100 * (share || 0)}%` });
  return span("bar", ...parts.map(part));
}
