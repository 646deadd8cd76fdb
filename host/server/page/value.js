// A JSON value to read. However large it is, only a little is drawn until more is asked for.

import { button, fill, h } from "./dom.js";
import { count, plural } from "./format.js";
import { isObject } from "./json.js";

const CHARACTERS = 2000;
const ITEMS = 30;
const OPEN_ROWS = 80;
const EVENT_ROWS = 10;

/** @param {unknown} value @param {{ rows: number }} budget @returns {HTMLElement} */
export function valueView(value, budget = { rows: OPEN_ROWS }) {
  if (typeof value === "string") return textView(value, value.includes("\n") ? "block" : "string");
  const entries = entriesOf(value);
  if (entries.length === 0) return h("span", { class: "literal" }, JSON.stringify(value));
  const tree = h("div", { class: "tree" });
  /** @param {number} from @param {{ rows: number }} left */
  const show = (from, left) => {
    const [some, rest] = [entries.slice(from, from + ITEMS), entries.length - from - ITEMS];
    left.rows -= some.length;
    tree.append(...some.map(([key, inner]) => row(key, inner, left)));
    if (rest > 0) tree.append(more(`${count(rest)} more`, () => show(from + ITEMS, { rows: OPEN_ROWS })));
  };
  show(0, budget);
  return tree;
}

/** None for what is shown on one line, which a few numbers are. @param {unknown} value */
function entriesOf(value) {
  if (!Array.isArray(value)) return isObject(value) ? Object.entries(value) : [];
  return value.length <= 8 && value.every((item) => typeof item === "number") ? [] : Object.entries(value);
}

/** @param {string} key @param {unknown} value @param {{ rows: number }} budget */
function row(key, value, budget) {
  const [name, size] = [h("span", { class: "key" }, key), entriesOf(value).length];
  if (size === 0) return h("div", { class: "pair" }, name, valueView(value));
  const title = [name, h("small", {}, plural(size, Array.isArray(value) ? "item" : "field"))];
  return size <= budget.rows
    ? h("details", { open: true }, h("summary", {}, title), valueView(value, budget))
    : folded(title, () => valueView(value));
}

/** Its content is made when it is first opened. @param {Child} title @param {() => Child} make */
export function folded(title, make) {
  const details = h("details", {}, h("summary", {}, title));
  details.addEventListener("toggle", () => details.append(h("div", {}, make())), { once: true });
  return details;
}

/** @param {string} text @param {string} [style] */
export function textView(text, style = "block") {
  const element = h("span", { class: style }, text.slice(0, CHARACTERS));
  const rest = text.length - CHARACTERS;
  if (rest > 0) element.append(more(plural(rest, "more character"), () => fill(element, text)));
  return element;
}

/**
 * A button that gives way to what it shows, and leaves the focus there.
 * @param {string} text
 * @param {() => unknown} show
 */
function more(text, show) {
  const reveal = () => {
    const parent = /** @type {HTMLElement} */ (element.parentElement);
    element.remove();
    show();
    parent.tabIndex = -1;
    (parent.lastElementChild instanceof HTMLButtonElement ? parent.lastElementChild : parent).focus({
      preventScroll: true,
    });
  };
  const element = button(`Show ${text}`, reveal, "small");
  return element;
}

/** Several are read together, so less of each is open. @param {RunEvent} event */
export const eventView = ({ kind, payload }) =>
  h("div", { class: "event" }, h("span", { class: "kind" }, kind), valueView(payload, { rows: EVENT_ROWS }));

/** @param {Failure} failure */
export function failureView({ cause, kind, message, details, backtrace }) {
  return h(
    "div",
    { class: "failure" },
    h("p", {}, h("code", {}, cause), kind && h("code", {}, kind)),
    textView(message, "message"),
    details !== null && details !== undefined && valueView(details),
    backtrace.length > 0 && folded("Backtrace", () => textView(backtrace.join("\n"))),
  );
}
