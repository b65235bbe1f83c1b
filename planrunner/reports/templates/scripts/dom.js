// Builds elements. Strings always become text nodes, so users' text is never markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

const h = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const button = (text, onclick, attributes = {}) =>
  h("button", { type: "button", onclick, ...attributes }, text);

const outcomeTag = (name, text = name) => h("span", { class: `outcome ${name}` }, text);

const realismBadge = (realism, text) =>
  h("span", { class: `badge ${realism}` }, text[0].toUpperCase() + text.slice(1));

/** Lets a long name wrap between its parts, and not in the middle of one. */
const breakable = (name) =>
  name
    .split(/(?<=[/+_,[])|(?<=\.)(?=\D)/)
    .flatMap((piece, index) => (index ? [h("wbr"), piece] : piece));

const sum = (numbers) => numbers.reduce((total, value) => total + value, 0);

const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const number = (value) => WHOLE.format(value);
const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

const DIGITS_OF_A_FLOAT = 17;

function spellDigits(value, digits) {
  const size = Math.abs(value);
  if (size && (size < 1e-3 || size >= 1e15)) return value.toExponential(digits - 1);
  if (size >= 10 ** (digits - 1) - 0.05 || Number.isInteger(value)) return number(value);
  return value.toPrecision(digits).replace(/^-?\d{4,}/, (whole) => number(Number(whole)));
}

/** Must agree with `figure` in wording.py. */
function figure(value, unit = "", apartFrom = []) {
  let digits = 3;
  const asRead = (each) => Number(spellDigits(each, digits).replaceAll(",", ""));
  const readsAlike = (other) => other !== value && asRead(other) === asRead(value);
  while (digits < DIGITS_OF_A_FLOAT && apartFrom.some(readsAlike)) digits++;
  return `${spellDigits(value, digits)} ${unit}`.trim();
}

const duration = (seconds) => (seconds < 1 ? figure(seconds * 1000, "ms") : figure(seconds, "s"));

/** A labelled menu. `options` are [value, text]. */
function choice(caption, options, onChange) {
  const items = options.map(([value, text]) => h("option", { value }, text));
  const onchange = (event) => onChange(event.target.value);
  const menu = h("select", { onchange, "aria-label": caption }, items);
  return h("label", {}, caption, menu);
}
