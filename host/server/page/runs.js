// A list of runs that keeps itself up to date.

import { get } from "./api.js";
import { alarm, badge, button, h, panel, refill } from "./dom.js";
import { ago, date, duration, isLive, runPath } from "./format.js";
import { repeat } from "./live.js";

const PAGE = 25;
const STATUSES = ["running", "waiting", "completed", "failed", "cancelled"];

/** @param {string[]} workflows @param {AbortSignal} signal */
export function runList(workflows, signal) {
  /** The `before` of each page up to this one. */
  let pages = [""];
  let next = "";
  /** @param {string[]} to */
  const turn = (to) => {
    [pages, next] = [to, ""];
    look();
  };
  /** @param {string} label @param {string[]} options */
  const filter = (label, options) =>
    h("select", { "aria-label": label, change: () => turn([""]) }, [
      h("option", { value: "" }, `Any ${label.toLowerCase()}`),
      options.map((option) => h("option", { value: option }, option)),
    ]);
  const [status, workflow, isMixed] = [filter("Status", STATUSES), filter("Workflow", workflows), workflows.length > 1];
  const newer = button("Newer", () => pages.length > 1 && turn(pages.slice(0, -1)));
  const older = button("Older", () => next && turn([...pages, next]));
  const [rows, empty, problem] = [h("tbody"), h("p", { class: "empty" }), alarm()];
  const head = ["Run", isMixed && "Workflow", "Status", "Started", "Took"].map((name) => name && h("th", {}, name));
  const table = h("table", { hidden: true }, h("thead", {}, h("tr", {}, head)), rows);
  const footer = h("footer", { hidden: true }, newer, older);

  const look = repeat(signal, problem, async () => {
    const [asked, only] = [pages, isMixed ? workflow.value : workflows[0]];
    const query = new URLSearchParams({
      limit: `${PAGE}`,
      status: status.value,
      workflow: only,
      before: asked.at(-1) ?? "",
    });
    /** @type {{ runs: RunInfo[], next: string | null }} */
    const page = await get(`runs?${query}`, signal);
    if (asked !== pages) return 0;
    next = page.next ?? "";
    showRows(rows, page.runs, isMixed);
    [table.hidden, empty.hidden] = [page.runs.length === 0, page.runs.length > 0];
    empty.textContent = status.value ? `No ${status.value} runs.` : "No runs yet.";
    [newer.ariaDisabled, older.ariaDisabled] = [`${pages.length === 1}`, `${!next}`];
    footer.hidden = pages.length === 1 && !next;
    return 1000;
  });
  return panel("runs", "Runs", [isMixed && workflow, status], problem, table, empty, footer);
}

/**
 * A run keeps its row, and so the focus.
 * @param {HTMLTableSectionElement} body
 * @param {RunInfo[]} runs
 * @param {boolean} isMixed
 */
function showRows(body, runs, isMixed) {
  for (const row of [...body.rows]) if (!runs.some((run) => run.id === row.dataset.id)) row.remove();
  runs.forEach(({ id, workflow, status, started, updated }, place) => {
    if (body.rows[place]?.dataset.id !== id) {
      const cells = [h("td"), h("td", { title: date(started) }), h("td")];
      const link = h("td", {}, h("a", { href: `#/${runPath(id)}` }, id));
      body.insertBefore(
        h("tr", { "data-id": id }, link, isMixed && h("td", {}, workflow), cells),
        body.rows[place] ?? null,
      );
    }
    const [state, start, took] = [...body.rows[place].cells].slice(-3);
    refill(state, status, () => badge(status));
    refill(start, ago(started), () => ago(started));
    refill(took, [status, updated], () => !isLive(status) && duration(updated - started));
  });
}
