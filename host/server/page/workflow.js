// One workflow: its graph, a form that starts a run, and its runs.

import { get, post } from "./api.js";
import { form, h, panel } from "./dom.js";
import { editor } from "./editor.js";
import { runPath, workflowPath } from "./format.js";
import { loadGraph } from "./graph.js";
import { runList } from "./runs.js";

/** The first paragraph of what its author says of it. @param {Outline} outline */
export const describe = (outline) => outline.components.find(({ doc }) => doc)?.doc.split("\n\n")[0] ?? "";

/** @param {string} name @param {AbortSignal} signal @returns {Promise<View>} */
export async function workflowView(name, signal) {
  const path = workflowPath(name);
  /** @type {Outline} */
  const outline = await get(path, signal);
  const graph = await loadGraph(path, signal);
  const input = editor(outline.kinds[outline.start].schema);
  const start = async () => {
    const handler = await post(`${path}/run-nowait`, { start_event: { type: outline.start, value: input.read() } });
    location.hash = `#/${runPath(handler.run_id)}`;
  };
  const fault = outline.reload_error;
  const element = h(
    "div",
    { class: "split" },
    h("header", {}, h("div", {}, h("h1", {}, name), h("p", { class: "hint" }, describe(outline)))),
    fault &&
      h(
        "p",
        { class: "alarm" },
        `Its files have changed but cannot be loaded, so the last good code is served.\n${fault}`,
      ),
    graph.element,
    h(
      "div",
      { class: "column" },
      panel("start", "New run", h("code", {}, outline.start), form("Start run", start, input.element, input.toggle)),
      runList([name], signal),
    ),
  );
  return { title: name, trail: [h("span", {}, name)], element };
}
