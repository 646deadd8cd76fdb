// The dialog that makes a new run from a point of this one.

import { get, post } from "./api.js";
import { alarm, attempt, button, fill, form, h, modal } from "./dom.js";
import { count, runPath } from "./format.js";
import { jsonInput } from "./inputs.js";
import { pretty } from "./json.js";

/** @param {string} path @param {number} at @param {number} last @param {Brief[]} calls */
export function forkDialog(path, at, last, calls) {
  /** @type {Promise<{ at: number, stored: string, input: Control }>} */
  let loaded;
  const point = h("input", {
    type: "number",
    class: "number",
    min: 1,
    max: last,
    value: at,
    required: true,
    change: load,
  });
  const [where, slot, problem, latest] = [
    h("span", { class: "hint" }),
    h("div"),
    alarm(),
    h("input", { type: "checkbox" }),
  ];

  function load() {
    const at = point.valueAsNumber;
    if (!point.validity.valid) return;
    const call = calls.findLast((call) => call.at <= at);
    where.textContent = call ? `After call ${call.call}, of ${call.step}` : "Before any call has ended";
    fill(slot, h("p", { class: "hint" }, "Reading the state…"));
    const mine = get(`${path}/state?at=${at}`).then(({ state }) => ({
      at,
      stored: pretty(state),
      input: jsonInput("State", state),
    }));
    loaded = mine;
    attempt(problem, async () => {
      const { input } = await mine;
      if (loaded === mine) fill(slot, input.element);
    });
  }

  const submit = async () => {
    const { at, stored, input } = await loaded;
    const state = input.read() ?? {};
    const report = await post(`${path}/fork`, {
      at,
      state: pretty(state) === stored ? undefined : state,
      latest: latest.checked,
    });
    location.hash = `#/${runPath(report.run)}`;
  };
  const fields = h(
    "div",
    { class: "fields" },
    h(
      "label",
      { class: "field" },
      h("span", { class: "name" }, "Point", h("small", {}, `1 to ${count(last)}`)),
      point,
      where,
    ),
    h("div", { class: "field" }, h("span", { class: "name" }, "State", h("small", {}, "JSON")), slot, problem),
    h("label", {}, latest, " Go on with the code that is served now"),
  );
  const about = h(
    "p",
    { class: "hint" },
    "A new run goes on from this point and makes its own resource calls. This run is left as it is.",
  );
  const dialog = modal(
    "Fork this run",
    about,
    form(
      "Fork",
      submit,
      fields,
      button("Close", () => dialog.close(), "quiet"),
    ),
  );
  load();
}
