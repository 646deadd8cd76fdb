// An event's fields as a form, or as JSON for whatever a form cannot say.

import { alarm, attempt, button, fill, h } from "./dom.js";
import { fieldsFor } from "./fields.js";
import { jsonInput } from "./inputs.js";
import { includes, isObject } from "./json.js";
import { hasFields, simplify } from "./schema.js";

/** @param {Schema | null | undefined} given @param {Record<string, unknown>} [value] */
export function editor(given, value = {}) {
  const schema = given ?? {};
  const fields = hasFields(simplify(schema, schema)) ? fieldsFor(schema, value) : undefined;
  let [current, isForm] = [fields ?? jsonInput("JSON", value), fields !== undefined];
  const [slot, problem] = [h("div", {}, current.element), alarm()];

  const read = () => {
    const found = current.read() ?? {};
    if (!isObject(found)) throw new Error("JSON: this must be an object");
    return found;
  };
  const asForm = () => {
    const typed = read();
    const made = fieldsFor(schema, typed);
    if (!includes(made.read(), typed)) throw new Error("The form cannot hold all of this, so it stays as JSON.");
    return made;
  };
  const turn = () => {
    current = isForm ? jsonInput("JSON", current.read()) : asForm();
    isForm = !isForm;
    fill(slot, current.element);
    toggle.textContent = isForm ? "Edit as JSON" : "Edit as a form";
  };
  const toggle = button("Edit as JSON", () => attempt(problem, turn), "quiet");
  toggle.hidden = !isForm;
  return { element: h("div", { class: "editor" }, slot, problem), toggle, read };
}
