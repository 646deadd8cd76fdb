// What a run says as it goes: its models' tokens, the events that it publishes, and warnings.

import { eachFrame, h } from "./dom.js";
import { duration, plural } from "./format.js";
import { eventView, textView } from "./value.js";

const MOST_ITEMS = 200;
const MOST_CHARACTERS = 50_000;

/** @typedef {{ entry: Entry, text: string, isOver: boolean, element?: HTMLElement }} Item */

/** @param {number} started @param {() => void} grown Called after it has drawn something. */
export function feed(started, grown) {
  /** @type {Item[]} */
  const items = [];
  /**
   * The previews that may go on, by call. A child run's steps share their parent's.
   * @type {Map<number, Map<string, Item>>}
   */
  const open = new Map();
  /** When each recent call last ended. Its previews may arrive after that news. @type {Map<number, number>} */
  const ended = new Map();
  let [dropped, isOver] = [0, false];
  const [note, list] = [h("p", { class: "hint" }), h("ol")];

  const draw = eachFrame(() => {
    note.textContent = dropped ? `Not shown: ${plural(dropped, "earlier item")}` : "";
    for (const item of items) {
      item.element ??= list.appendChild(view(item.entry, started));
      const [trace] = item.entry.item.preview ?? [];
      const text = trace && /** @type {Text} */ (item.element.lastChild?.firstChild);
      if (!text) continue;
      if (text.data !== item.text) text.data = item.text;
      item.isOver ||= isOver || (ended.get(trace.call) ?? 0) >= item.entry.at;
      item.element.classList.toggle("streaming", !item.isOver);
    }
    grown();
  });

  /** @param {Entry} entry */
  function push(entry) {
    /** @type {Item} */
    const item = { entry, text: "", isOver: false };
    if (items.push(item) > MOST_ITEMS) {
      const oldest = /** @type {Item} */ (items.shift());
      oldest.element?.remove();
      open.delete(oldest.entry.item.preview?.[0].call ?? -1);
      dropped += 1;
    }
    return item;
  }

  return {
    element: h("div", { class: "feed" }, note, list),

    /** @param {Entry} entry */
    add(entry) {
      const { preview, published, warning } = entry.item;
      if (preview) {
        const [{ step, call, attempt }, text] = preview;
        const [ofCall, key] = [open.get(call) ?? new Map(), `${attempt} ${step}`];
        // A call that goes on after a wait or a cancellation begins afresh.
        const [last, end] = [ofCall.get(key), ended.get(call) ?? 0];
        const item = last && !(last.entry.at <= end && end < entry.at) ? last : push(entry);
        open.set(call, ofCall.set(key, item));
        Object.assign(item, { entry, text: (item.text + text).slice(-MOST_CHARACTERS), isOver: false });
      } else if (published || warning) push(entry);
      draw();
    },

    /** @param {Brief} call */
    settle({ call, time }) {
      ended.set(call, time);
      if (ended.size > 2 * MOST_ITEMS) ended.delete(ended.keys().next().value ?? call);
      if (open.has(call)) draw();
    },

    /** @param {Status} status */
    update(status) {
      if (isOver !== (status !== "running")) draw();
      isOver = status !== "running";
    },
  };
}

/** @param {Entry} entry @param {number} started */
function view({ at, item: { preview, published, warning } }, started) {
  const trace = preview?.[0] ?? published;
  const notes = [
    trace && `call ${trace.call}`,
    trace && trace.attempt > 1 && `attempt ${trace.attempt}`,
    `at ${duration(at - started)}`,
  ];
  const head = h(
    "header",
    {},
    h("code", {}, trace?.step ?? "warning"),
    h("small", {}, notes.filter(Boolean).join(" · ")),
  );
  const body = published
    ? eventView(published.event)
    : warning
      ? textView(warning, "message")
      : h("div", { class: "tokens" }, new Text());
  return h("li", { class: warning && "warning" }, head, body);
}
