// Builds elements. Strings always become text nodes, so users' text is never markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat(2).filter((child) => child || child === 0));
  return element;
}

const h = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const button = (text, onclick, attributes = {}) =>
  h("button", { type: "button", onclick, ...attributes }, text);

const outcomeTag = (name, text = name) => h("span", { class: `outcome ${name}` }, text);

const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const number = (value) => WHOLE.format(value);
const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

function digits(value) {
  const size = Math.abs(value);
  if (size && (size < 1e-3 || size >= 1e15)) return value.toExponential(2);
  return size >= 99.95 || Number.isInteger(value) ? number(value) : value.toPrecision(3);
}

/** Must agree with `figure` in wording.py. */
const figure = (value, unit = "") => `${digits(value)} ${unit}`.trim();

const duration = (seconds) => (seconds < 1 ? figure(seconds * 1000, "ms") : figure(seconds, "s"));

function choice(caption, options, selected, onChange) {
  const items = options.map((text, index) =>
    h("option", { value: index, selected: index === selected }, text),
  );
  const onchange = (event) => onChange(Number(event.target.value));
  return h("label", {}, caption, h("select", { onchange, "aria-label": caption }, items));
}
