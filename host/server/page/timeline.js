// A run's calls in the order in which they ended, and under them the steps that are at work.

import { Clock } from "./clock.js";
import { eachFrame, h, panel, refill } from "./dom.js";
import { count, duration, verdictName } from "./format.js";
import { listbox } from "./listbox.js";

const FAULTS = ["failed", "retrying", "conflicted"];

/**
 * @param {Outline} outline @param {number} started
 * @param {{ open: (call: Brief) => void, opened: () => Brief | undefined, filtered: (step: string) => void }} events
 */
export function timeline(outline, started, events) {
  /** @type {Brief[]} */
  const calls = [];
  let shown = calls.slice();
  /**
   * The server does not say when these began, so each has the time by which it had.
   * @type {(StepProgress & { since: number })[]}
   */
  let working = [];
  let now = started;
  /** By step: its calls that are over, and those that have a row and may have more. */
  const tallies = new Map(outline.steps.map(({ name }) => [name, { over: 0, open: new Set() }]));
  const clock = new Clock(started);

  const step = h("select", { "aria-label": "Step", change: refilter }, h("option", { value: "" }, "Every step"));
  step.append(...outline.steps.map(({ name }) => h("option", { value: name }, name)));
  const faults = h("input", { type: "checkbox", change: refilter });
  const [total, ticks, empty] = [
    h("span", { class: "hint" }),
    h("span", { class: "track" }),
    h("p", { class: "empty" }),
  ];
  /** @param {Brief} call */
  const fits = (call) =>
    (!step.value || call.step === step.value) && (!faults.checked || FAULTS.includes(verdictName(call.verdict)));
  const atWork = () => working.filter((each) => !faults.checked && (!step.value || each.step === step.value));
  const span = () => Math.max(1, clock.place(clock.latest));

  /** @param {string} state @param {Child[]} name @param {string} number @param {number} began @param {number} ended */
  function row(state, name, number, began, ended) {
    const bar = h("i");
    bar.style.setProperty("--from", `${(100 * clock.place(began)) / span()}%`);
    bar.style.width = `${(100 * (ended - began)) / span()}%`;
    const took = h("span", { class: "took" }, state === "working" ? "running" : duration(ended - began));
    const cells = [
      h("span", { class: "ordinal" }, number),
      h("span", { class: "name" }, name),
      h("span", { class: "track" }, bar),
      took,
    ];
    return h("div", { class: `row ${state}` }, cells);
  }

  /** @param {number} index */
  function draw(index) {
    if (index >= shown.length) {
      const { step, working, queued, since } = atWork()[index - shown.length];
      const notes = [working > 1 && `×${count(working)}`, queued > 0 && `${count(queued)} queued`].filter(Boolean);
      return row("working", [step, h("small", {}, notes.join(", "))], "", since, now);
    }
    const call = shown[index];
    const verdict = verdictName(call.verdict);
    const notes = [verdict !== "committed" && verdict, call.attempt > 1 && `attempt ${call.attempt}`].filter(Boolean);
    const element = row(verdict, [call.step, h("small", {}, notes.join(", "))], `${call.call}`, call.began, call.time);
    element.ariaSelected = `${call === events.opened()}`;
    return element;
  }

  /** @param {number} index */
  const open = (index) => shown[index] && events.open(shown[index]);
  const list = listbox("Calls", {
    size: () => shown.length + atWork().length,
    draw,
    open,
    move: (index) => events.opened() && open(index),
  });
  const caption = eachFrame(() => {
    const filtered = shown.length < calls.length && `${count(shown.length)} of ${count(calls.length)}`;
    const skipped = clock.skipped > 0 && `${duration(clock.skipped)} of waiting left out`;
    total.textContent = [filtered, skipped].filter(Boolean).join(" · ");
    refill(
      ticks,
      span(),
      () => span() > 1 && ["0", duration(span() / 2), duration(span())].map((tick) => h("span", {}, tick)),
    );
    empty.textContent =
      shown.length + atWork().length > 0 ? "" : calls.length > 0 ? "No call fits the filter." : "No calls yet.";
  });
  const refresh = () => [list.refresh(), caption()];

  function refilter() {
    shown = calls.filter(fits);
    events.filtered(step.value);
    list.reset();
    caption();
  }

  const head = h(
    "div",
    { class: "row head", "aria-hidden": "true" },
    h("span", { class: "ordinal" }, "Call"),
    h("span", {}, "Step"),
    ticks,
    h("span", { class: "took" }, "Took"),
  );
  return {
    element: panel("timeline", "Timeline", [total, h("label", {}, faults, " Faults"), step], head, empty, list.element),
    calls,
    refresh,
    focus: () => list.element.focus(),

    /** The server's own count would have those of the step's child runs in it. @param {string} name */
    callsOf(name) {
      const { over = 0, open } = tallies.get(name) ?? {};
      return over + Math.max(open?.size ?? 0, working.find(({ step }) => step === name)?.working ?? 0);
    },

    /** @param {Brief} call */
    add(call) {
      calls.push(call);
      const tally = tallies.get(call.step);
      if (tally && ["committed", "failed"].includes(verdictName(call.verdict))) {
        tally.over += 1;
        tally.open.delete(call.call);
      } else tally?.open.add(call.call);
      clock.add(call.began, call.time);
      if (fits(call)) shown.push(call);
      refresh();
    },

    /** Shows only this step's calls, or all again. @param {string} name */
    toggle(name) {
      step.value = step.value === name ? "" : name;
      refilter();
    },

    /** @param {Overview} overview @param {number} time */
    update({ info, progress }, time) {
      now = time;
      working = progress.steps
        .filter((each) => each.working > 0)
        .map((each) => {
          const known = working.find(({ step, usage }) => step === each.step && usage.calls === each.usage.calls);
          return { ...each, since: known?.since ?? info.updated };
        });
      for (const { since } of working) clock.add(since, now);
      refresh();
    },
  };
}
