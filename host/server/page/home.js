// The workflows, and the runs of them all.

import { get } from "./api.js";
import { h } from "./dom.js";
import { plural, workflowPath } from "./format.js";
import { runList } from "./runs.js";
import { describe } from "./workflow.js";

/** @param {AbortSignal} signal @returns {Promise<View>} */
export async function homeView(signal) {
  /** @type {string[]} */
  const names = (await get("workflows", signal)).workflows;
  const outlines = await Promise.all(names.map((name) => get(workflowPath(name), signal)));
  const cards = h("ul", { class: "cards" }, outlines.map(card));
  const element = h("div", { class: "home" }, h("h1", {}, "Workflows"), cards, runList(names, signal));
  return { title: "Workflows", trail: [], element };
}

/** @param {Outline} outline */
function card(outline) {
  return h(
    "li",
    {},
    h("a", { href: `#/${workflowPath(outline.name)}` }, outline.name),
    h("p", {}, describe(outline) || outline.steps.map((step) => step.name).join(" · ")),
    h("small", {}, plural(outline.steps.length, "step"), outline.reload_error && h("b", {}, "reload failed")),
  );
}
