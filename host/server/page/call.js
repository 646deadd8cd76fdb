// One call in full.

import { get } from "./api.js";
import { alarm, attempt, badge, button, facts, fill, h } from "./dom.js";
import { bytes, count, duration, roughly, tokens, verdictName } from "./format.js";
import { eventView, failureView, folded, textView, valueView } from "./value.js";

/** The server reads the journal from its start to find a call, so one that is far in is fetched with its neighbours. */
const FAR = 2000;
const NEIGHBOURS = 50;
const MOST_SHOWN = 20;

/**
 * @param {string} path
 * @param {AbortSignal} signal
 * @param {Brief[]} calls
 * @param {{ fork: (at: number) => void, closed: () => void }} events
 */
export function callPane(path, signal, calls, events) {
  /** @type {Brief | undefined} */
  let opened;
  /** @type {Call[]} */
  let fetched = [];
  let loading = new AbortController();
  const [title, body, problem] = [h("h2"), h("div"), alarm()];
  const close = () => {
    loading.abort();
    [opened, element.hidden] = [undefined, true];
    events.closed();
  };
  const cross = h(
    "button",
    { type: "button", class: "quiet small", "aria-label": "Close the call", click: close },
    "×",
  );
  const content = h("div", { class: "scroll", tabindex: 0 }, problem, body);
  const element = h(
    "section",
    { class: "panel call", "aria-label": "Call", hidden: true },
    h("header", {}, title, cross),
    content,
  );
  /** @param {KeyboardEvent} event */
  const escape = (event) => event.key === "Escape" && opened && !document.querySelector("dialog") && close();
  addEventListener("keydown", escape, { signal });

  /** @param {Brief} brief @param {number} index @param {AbortSignal} signal */
  async function find(brief, index, signal) {
    const known = () => fetched.find(({ at, call }) => at === brief.at && call === brief.call);
    const near = index > FAR && `after=${calls[index - NEIGHBOURS].at - 1}&limit=${2 * NEIGHBOURS}`;
    // Large neighbours can fill the page before it.
    for (const query of [near, `after=${brief.at - 1}&call=${brief.call}&limit=1`]) {
      if (query && !known()) fetched = (await get(`${path}/history?${query}`, signal)).calls;
    }
    return /** @type {Call} */ (known());
  }

  /** @param {Brief} brief */
  function open(brief) {
    loading.abort();
    [opened, element.hidden, loading] = [brief, false, new AbortController()];
    fill(title, h("code", {}, brief.step), h("small", {}, `call ${brief.call}`), badge(verdictName(brief.verdict)));
    fill(body, h("p", { class: "empty" }, "Reading the journal…"));
    const index = calls.indexOf(brief);
    const before =
      calls.findLast((call, place) => place < index && call.at < brief.at && call.time <= brief.began)?.at ?? 1;
    const forks = [
      button("Fork before", () => events.fork(before), "small"),
      button("Fork after", () => events.fork(brief.at), "small"),
    ];
    attempt(problem, async () => {
      const call = await find(brief, index, AbortSignal.any([signal, loading.signal]));
      if (opened === brief) fill(body, measures(call), h("div", { class: "buttons" }, forks), parts(call));
    });
  }
  return { element, open, opened: () => opened };
}

/** @param {Call} call */
const measures = ({ began, time, attempt, usage }) =>
  facts([
    ["Took", duration(time - began)],
    ["Fuel", h("span", { title: count(usage.fuel) }, roughly(usage.fuel))],
    ["Memory", bytes(usage.peak_memory)],
    ["Tokens", tokens(usage)],
    ["Attempt", attempt > 1 && `${attempt}`],
  ]);

/** @param {Call} call */
function parts({ failure, verdict, input, output, changes, resources, logs }) {
  const cause = typeof verdict === "object" && h("div", { class: "failure" }, h("code", {}, Object.values(verdict)[0]));
  /** @type {[string, Child][]} */
  const all = [
    ["Failure", failure ? failureView(failure) : cause],
    ["Input", several(input, eventView)],
    ["Output", several(output, eventView) || h("p", { class: "hint" }, "No events")],
    ["State changes", several(changes, changeView)],
    ["Resource calls", several(resources, resourceView)],
    ["Logs", logs && textView(logs)],
  ];
  return all.map(([name, content]) => content && h("section", { "aria-label": name }, h("h3", {}, name), content));
}

/** @template Item @param {Item[]} items @param {(item: Item) => Child} view @returns {Child} */
function several(items, view) {
  const rest = items.length - MOST_SHOWN;
  return (
    items.length > 0 && [
      items.slice(0, MOST_SHOWN).map(view),
      rest > 0 && folded(`${count(rest)} more`, () => several(items.slice(MOST_SHOWN), view)),
    ]
  );
}

/** @param {Call["changes"][number]} change */
const changeView = ({ change, path, value }) =>
  h(
    "div",
    { class: "event" },
    h("span", { class: "kind" }, h("b", {}, change), ` ${path.join(".") || "the whole state"}`),
    change !== "delete" && valueView(value),
  );

/** @param {Call["resources"][number]} use */
const resourceView = ({ resource, method, arguments: given, result, error }) =>
  folded([h("code", {}, `${resource}.${method}`), error !== null && badge("failed")], () =>
    valueView(error === null ? { arguments: given, result } : { arguments: given, error }),
  );
