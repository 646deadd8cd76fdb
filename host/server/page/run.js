// One run, as it goes.

import { get, post } from "./api.js";
import { callPane } from "./call.js";
import { alarm, attempt, badge, button, eachFrame, facts, h, refill } from "./dom.js";
import { forkDialog } from "./fork.js";
import { count, date, duration, isLive, roughly, runPath, tokens, workflowPath } from "./format.js";
import { loadGraph } from "./graph.js";
import { repeat, watch } from "./live.js";
import { output } from "./output.js";
import { timeline } from "./timeline.js";

/** Milliseconds between looks at a run. Someone else may resume one that has failed or was cancelled. */
const LOOK = { running: 150, waiting: 1000, failed: 3000, cancelled: 3000, completed: Infinity };

/** @param {string} id @param {AbortSignal} signal @returns {Promise<View>} */
export async function runView(id, signal) {
  const path = runPath(id);
  /** @type {Overview} */
  let seen = await get(path, signal);
  const [outline, graph, served] = await Promise.all([
    get(`${path}/workflow`, signal),
    loadGraph(path, signal, (step) => calls.toggle(step)),
    get("workflows", signal),
  ]);
  const { workflow, started, labels } = seen.info;
  const [problem, status, figures] = [alarm(), h("span", { role: "status" }), h("div")];

  /** @param {number} at */
  const fork = (at) => forkDialog(path, at, Math.max(at, seen.info.records), calls.calls);
  const calls = timeline(outline, started, {
    open: (call) => pane.open(call),
    opened: () => pane.opened(),
    filtered: graph.mark,
  });
  /** @type {ReturnType<typeof callPane>} */
  const pane = callPane(path, signal, calls.calls, { fork, closed: () => [calls.refresh(), calls.focus()] });
  const out = output(path, outline, started, () => look());
  const act = async () => {
    await attempt(problem, () => post(`${path}/${isLive(seen.report.status) ? "cancel" : "resume"}`));
    look();
  };
  const action = button("", act);

  const catchUp = watch(
    path,
    signal,
    problem,
    (call) => [calls.add(call), out.feed.settle(call), recount()],
    out.feed.add,
  );
  let [changed, now] = [performance.now(), started];
  const recount = eachFrame(() => {
    const total = seen.progress.steps.reduce((sum, { step }) => sum + calls.callsOf(step), 0);
    refill(figures, [now, total, seen.info.records], () => measures(seen, now, total));
    graph.light(seen, calls.callsOf);
  });
  /** @param {Overview} overview */
  function show(overview) {
    const { info, report } = overview;
    if (info.records !== seen.info.records) changed = performance.now();
    catchUp(info);
    seen = overview;
    // By the server's clock, which may not be this machine's.
    now = info.updated + (report.status === "running" ? performance.now() - changed : 0);
    refill(status, report.status, () => badge(report.status));
    refill(action, isLive(report.status), () => (isLive(report.status) ? "Cancel run" : "Resume"));
    action.hidden = report.status === "completed";
    recount();
    calls.update(overview, now);
    out.update(overview);
  }
  show(seen);
  const look = repeat(signal, problem, async () => {
    show(await get(path, signal));
    return LOOK[seen.report.status];
  });

  const parent = labels["stepwell.parent"];
  const about = [
    h("code", {}, id),
    ` · started ${date(started)}`,
    parent && [" · child of ", h("a", { href: `#/${runPath(parent)}` }, parent)],
  ];
  const header = h(
    "header",
    {},
    h("div", {}, h("div", { class: "title" }, h("h1", {}, workflow), status), h("p", { class: "hint" }, about)),
    figures,
    h(
      "div",
      { class: "buttons" },
      button("Fork…", () => fork(seen.info.records)),
      action,
    ),
  );
  const up = served.workflows.includes(workflow)
    ? h("a", { href: `#/${workflowPath(workflow)}` }, workflow)
    : h("span", {}, workflow);
  const work = h("div", { class: "work" }, out.element, calls.element, pane.element);
  const element = h("div", { class: "split run" }, header, problem, graph.element, work);
  return { title: `${workflow} ${id}`, trail: [up, h("span", {}, id)], element };
}

/** @param {Overview} overview @param {number} now @param {number} calls */
function measures({ info, report: { usage }, progress }, now, calls) {
  return facts([
    ...progress.batches
      .slice(0, 2)
      .map(
        ({ step, done, size }) =>
          /** @type {[string, Child]} */ ([`Batch of ${step}`, `${count(done)} of ${count(size)}`]),
      ),
    ["Time", duration(now - info.started)],
    ["Calls", count(calls)],
    ["Fuel", roughly(usage.fuel)],
    ["Tokens", tokens(usage)],
  ]);
}
