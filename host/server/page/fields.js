// Controls for a value of any schema, nested as the schema is.

import { button, fill, h } from "./dom.js";
import { checkbox, choice, jsonInput, numberInput, textInput } from "./inputs.js";
import { includes, isObject } from "./json.js";
import { hasFields, simplify, summary } from "./schema.js";

/** A schema may require itself. What is deeper than this, or past this many controls at once, is typed as JSON. */
const DEEPEST = 8;
const MOST_AT_ONCE = 500;

/** @typedef {{ root: Schema, path: string[], needed: boolean, budget: { left: number } }} Place */

/** The place with a new budget, for what a person adds. @param {Place} place @returns {Place} */
const afresh = (place) => ({ ...place, needed: true, budget: { left: MOST_AT_ONCE } });

/** @param {Schema} root @param {unknown} value */
export const fieldsFor = (root, value) =>
  control(simplify(root, root), value, { root, path: [], needed: true, budget: { left: MOST_AT_ONCE } });

/** @param {Schema} schema @param {unknown} given @param {Place} place @returns {Control} */
function control(schema, given, place) {
  const [label, value] = [place.path.join(".") || "Value", given === undefined ? schema.default : given];
  const mayLack = schema.nullable || !(place.needed || "default" in schema);
  if (place.path.length > DEEPEST || place.budget.left-- < 0) return jsonInput(label, value);
  if (schema.enum) {
    const options = schema.enum.filter((/** @type {unknown} */ option) => option !== null);
    return choice(label, value, mayLack ? [undefined, ...options] : options);
  }
  if (schema.type === "boolean")
    return mayLack ? choice(label, value, [undefined, true, false]) : checkbox(label, value);
  if (schema.type === "string") return textInput(label, value, !mayLack);
  if (schema.type === "integer" || schema.type === "number") return numberInput(label, value, schema.type);
  if (schema.type === "array" && !schema.prefixItems && !Array.isArray(schema.items)) {
    return list(schema, value, { ...place, needed: !mayLack || Array.isArray(value) });
  }
  const make = schema.variants && !schema.properties ? variants : hasFields(schema) && object;
  if (!make) return jsonInput(label, value);
  return mayLack ? optional(label, value, () => make(schema, value, afresh(place))) : make(schema, value, place);
}

/** @param {Schema} schema @param {unknown} value @param {Place} place @returns {Control} */
function object(schema, value, place) {
  const fields = Object.entries(schema.properties).map(([name, part]) => {
    const [inner, needed] = [simplify(part, place.root), schema.required.includes(name)];
    const given = isObject(value) && Object.hasOwn(value, name) ? value[name] : undefined;
    const { element, read } = control(inner, given, { ...place, path: [...place.path, name], needed });
    const notes = [summary(inner), !needed && "optional"].filter(Boolean).join(" · ");
    const title = h("span", { class: "name" }, name, h("small", {}, notes));
    const hint = typeof inner.description === "string" && h("span", { class: "hint" }, inner.description);
    const row = h(element.matches("div") ? "div" : "label", { class: "field" }, title, element, hint);
    // Leaving it out would mean its default.
    const lacksAsNull = inner.nullable && (needed || given === null || (inner.default ?? null) !== null);
    const entry = () => {
      const found = read();
      return found !== undefined || lacksAsNull ? [[name, found ?? null]] : [];
    };
    return { row, entry };
  });
  const element = h("div", { class: "fields", role: "group", "aria-label": place.path.join(".") || undefined });
  return {
    element: fill(
      element,
      fields.map(({ row }) => row),
    ),
    read: () => Object.fromEntries(fields.flatMap(({ entry }) => entry())),
  };
}

/** @param {Schema} schema @param {unknown} value @param {Place} place @returns {Control} */
function list(schema, value, place) {
  /** @type {Set<Control>} */
  const items = new Set();
  const [inner, rows, label] = [simplify(schema.items, place.root), h("div", { class: "items" }), place.path.join(".")];
  let made = 0;
  /** @param {unknown} given */
  const add = (given) => {
    const path = [...place.path, `${++made}`];
    const item = control(inner, given, afresh({ ...place, path }));
    const remove = () => {
      items.delete(item);
      row.remove();
      more.focus();
    };
    const cross = h(
      "button",
      { type: "button", class: "quiet", "aria-label": `Remove ${path.join(".")}`, click: remove },
      "×",
    );
    const row = h("div", { class: "item" }, item.element, cross);
    items.add(item);
    return rows.appendChild(row);
  };
  const more = button(
    "Add",
    () => /** @type {HTMLElement} */ (add(undefined).querySelector("input, textarea, select, button")).focus(),
    "small",
  );
  more.ariaLabel = `Add to ${label}`;
  if (Array.isArray(value)) value.forEach(add);
  return {
    element: h("div", { class: "list" }, rows, more),
    read: () => (items.size > 0 || place.needed ? [...items].map((item) => item.read() ?? null) : undefined),
  };
}

/**
 * It is made only when it is wanted, because it may contain itself.
 * @param {string} label
 * @param {unknown} value
 * @param {() => Control} make
 * @returns {Control}
 */
function optional(label, value, make) {
  /** @type {Control | undefined} */
  let inner;
  const [box, slot] = [checkbox(`Set ${label}`, value !== undefined && value !== null), h("div")];
  const show = () => fill(slot, box.read() === true && (inner ??= make()).element);
  box.element.addEventListener("change", show);
  show();
  const element = h("div", { class: "list" }, h("label", { class: "hint" }, box.element, " Set it"), slot);
  return { element, read: () => (box.read() ? inner?.read() : undefined) };
}

/** @param {Schema} schema @param {unknown} value @param {Place} place @returns {Control} */
function variants(schema, value, place) {
  /** @type {Schema[]} */
  const all = schema.variants;
  /** @param {number} index @param {unknown} given */
  const make = (index, given) => control(all[index], given, { ...place, needed: true });
  /** @param {unknown} _ @param {number} index */
  const holdsValue = (_, index) => {
    try {
      return includes(make(index, value).read(), value);
    } catch {
      return false;
    }
  };
  const first = value === undefined ? 0 : Math.max(0, all.findIndex(holdsValue));
  let inner = make(first, value);
  const slot = h("div", {}, inner.element);
  const options = all.map((variant, index) => h("option", { selected: index === first }, nameOf(variant, place.root)));
  const picker = h("select", { "aria-label": `Kind of ${place.path.join(".")}` }, options);
  picker.addEventListener("change", () => {
    inner = control(all[picker.selectedIndex], undefined, afresh(place));
    fill(slot, inner.element);
  });
  return { element: h("div", { class: "list" }, picker, slot), read: () => inner.read() };
}

/** @param {Schema} variant @param {Schema} root */
function nameOf(variant, root) {
  const tag = Object.values(variant.properties ?? {})
    .map((part) => simplify(part, root).enum)
    .find((values) => values?.length === 1);
  const fields = Object.keys(variant.properties ?? {}).join(", ");
  return String(variant.title ?? tag?.[0] ?? variant.enum?.join(", ") ?? (fields || variant.type || "JSON"));
}
