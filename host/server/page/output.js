// What comes out of a run: its feed, then its questions, and last its result or failure.

import { button, h, panel, refill } from "./dom.js";
import { feed } from "./feed.js";
import { date } from "./format.js";
import { pretty } from "./json.js";
import { questions } from "./questions.js";
import { failureView, valueView } from "./value.js";

/** @param {string} path @param {Outline} outline @param {number} started @param {() => void} answered */
export function output(path, outline, started, answered) {
  let [follows, lastTop] = [true, 0];
  const said = feed(started, follow);
  const asked = questions(path, outline, () => [content.focus(), answered()]);
  const ending = h("div", { class: "ending" });
  const idle = h("p", { class: "empty" }, "Tokens, published events and questions appear here.");
  const content = h("div", { class: "scroll", tabindex: 0 }, idle, said.element, asked.element, ending);

  /** Keeps the newest in sight, and of a question or an ending its top, unless a person has scrolled away. */
  function follow() {
    const last = /** @type {HTMLElement | null} */ (content.querySelector(".question, .ending > *"));
    if (!follows) return;
    content.scrollTop = last ? last.offsetTop - 12 : content.scrollHeight;
    lastTop = content.scrollTop;
  }
  content.addEventListener("scroll", () => {
    if (content.scrollTop !== lastTop) follows = content.scrollTop >= content.scrollHeight - content.clientHeight - 8;
    lastTop = content.scrollTop;
  });
  new ResizeObserver(follow).observe(content);

  return {
    element: panel("output", "Output", null, content),
    feed: said,

    /** @param {Overview} overview */
    update({ info, report }) {
      said.update(report.status);
      asked.update(report.requests);
      const wakes = report.status === "waiting" && report.requests.length === 0 ? info.wakes : null;
      refill(ending, [report.status, report.failure?.message, wakes], () => endingView(report, wakes));
      follow();
    },
  };
}

/** @param {RunReport} report @param {number | null} wakes */
function endingView({ status, result, failure }, wakes) {
  /** @param {string} name @param {Child} tool @param {Child} content */
  const card = (name, tool, content) =>
    h("section", { class: status, "aria-label": name }, h("header", {}, h("h3", {}, name), tool), content);
  if (failure) return card("Failure", null, failureView(failure));
  if (status === "cancelled")
    return card("Cancelled", null, h("p", { class: "hint" }, "Resume it to go on from where it stopped."));
  if (wakes !== null) return card("Asleep", null, h("p", { class: "hint" }, `Until ${date(wakes)}`));
  const copy = button(
    "Copy JSON",
    () => navigator.clipboard.writeText(pretty(result)).then(() => (copy.textContent = "Copied")),
    "quiet small",
  );
  return status === "completed" && card("Result", isSecureContext && copy, valueView(result));
}
