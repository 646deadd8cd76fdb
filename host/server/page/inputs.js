// The controls that hold one value.

import { h, messageOf } from "./dom.js";
import { parse, pretty } from "./json.js";

/**
 * `convert` throws to say what is wrong with the text.
 * @param {HTMLInputElement | HTMLTextAreaElement} element
 * @param {string} text
 * @param {(text: string) => unknown} convert
 * @returns {Control}
 */
function typed(element, text, convert) {
  element.value = text;
  element.addEventListener("input", () => (element.ariaInvalid = null));
  const read = () => {
    try {
      return convert(element.value);
    } catch (error) {
      element.ariaInvalid = "true";
      element.focus();
      throw new Error(`${element.ariaLabel}: ${messageOf(error)}`, { cause: error });
    }
  };
  return { element, read };
}

/** Enter submits, as in a one-line field, and Shift+Enter breaks the line. @param {KeyboardEvent} event */
function submitOnEnter(event) {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  /** @type {HTMLTextAreaElement} */ (event.target).form?.requestSubmit();
}

/** @param {string} label @param {unknown} value @param {boolean} keepsEmpty */
export function textInput(label, value, keepsEmpty) {
  const element = h("textarea", { "aria-label": label, rows: 1, keydown: submitOnEnter });
  return typed(element, typeof value === "string" ? value : "", (text) => (text || keepsEmpty ? text : undefined));
}

/** The digits go to the server as they were typed. @param {string} label @param {unknown} value @param {string} type */
export function numberInput(label, value, type) {
  const [pattern, name] =
    type === "integer" ? [/^-?\d+$/, "a whole number"] : [/^-?\d+(\.\d+)?(e[+-]?\d+)?$/i, "a number"];
  const element = h("input", { "aria-label": label, class: "number", autocomplete: "off" });
  return typed(element, value === undefined || value === null ? "" : pretty(value), (given) => {
    const text = given
      .trim()
      .replace(/^(-?)\./, "$10.")
      .replace(/^(-?)0+(?=\d)/, "$1");
    if (text && !pattern.test(text)) throw new Error(`this must be ${name}`);
    return text ? JSON.rawJSON(text) : undefined;
  });
}

/** @param {string} label @param {unknown} value */
export function jsonInput(label, value) {
  const element = h("textarea", { "aria-label": label, class: "code", rows: 3, spellcheck: "false" });
  return typed(element, pretty(value) ?? "", (text) => (text.trim() ? parse(text) : undefined));
}

/** @param {string} label @param {unknown} value @returns {Control} */
export function checkbox(label, value) {
  const element = h("input", { "aria-label": label, type: "checkbox", checked: value === true });
  return { element, read: () => element.checked };
}

/**
 * @param {string} label
 * @param {unknown} value
 * @param {unknown[]} options `undefined` stands for none.
 * @returns {Control}
 */
export function choice(label, value, options) {
  /** @param {unknown} option */
  const nameOf = (option) => (typeof option === "string" ? option : (JSON.stringify(option) ?? "(none)"));
  const items = options.map((option) => h("option", { selected: pretty(option) === pretty(value) }, nameOf(option)));
  const element = h("select", { "aria-label": label }, items);
  return { element, read: () => options[element.selectedIndex] };
}
