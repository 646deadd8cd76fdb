// A run's open questions, each with a form for its answer.

import { post } from "./api.js";
import { fill, form, h } from "./dom.js";
import { editor } from "./editor.js";
import { date, plural } from "./format.js";
import { textView, valueView } from "./value.js";

const MOST_SHOWN = 20;

/** @param {string} path @param {Outline} outline @param {() => void} answered */
export function questions(path, outline, answered) {
  /** A question keeps its card, and so what has been typed there. @type {Map<string, HTMLElement>} */
  const cards = new Map();
  const [list, rest] = [h("div"), h("p", { class: "hint" })];
  return {
    element: h("div", { class: "questions" }, list, rest),

    /** @param {Question[]} open */
    update(open) {
      const ids = new Set(open.map(({ id }) => id));
      for (const [id, element] of cards) if (!ids.has(id) && cards.delete(id)) element.remove();
      for (const question of open) {
        if (cards.size < MOST_SHOWN && !cards.has(question.id))
          cards.set(question.id, list.appendChild(card(question, path, outline, answered)));
      }
      rest.textContent = open.length > cards.size ? `And ${plural(open.length - cards.size, "more question")}` : "";
    },
  };
}

/** @param {Question} question @param {string} path @param {Outline} outline @param {() => void} answered */
function card({ id, step, kind, payload, answers, matching, deadline, schemas }, path, outline, answered) {
  const picker = h(
    "select",
    { change: () => fill(slot, answerForm()) },
    answers.map((name) => h("option", { value: name }, name)),
  );
  const answerForm = () => {
    const fields = editor(schemas?.[picker.value] ?? outline.kinds[picker.value]?.schema, matching ?? {});
    const send = async () => {
      await post(`${path}/answer`, { kind: picker.value, payload: fields.read(), request: id });
      answered();
    };
    return form("Send answer", send, fields.element, fields.toggle);
  };
  const slot = h("div", {}, answerForm());
  const { prefix, ...others } = payload ?? {};
  const fields = typeof prefix === "string" ? others : (payload ?? {});
  return h(
    "section",
    { class: "question", "aria-label": `Question from ${step}` },
    h(
      "header",
      {},
      h("h3", {}, h("code", {}, step), kind ? " asks" : " waits for an answer"),
      h("small", {}, kind, deadline !== null && ` · until ${date(deadline)}`),
    ),
    typeof prefix === "string" && textView(prefix, prefix.includes("\n") ? "block" : "message"),
    Object.keys(fields).length > 0 && valueView(fields),
    answers.length > 1 && h("label", { class: "field" }, h("span", { class: "name" }, "Answer with"), picker),
    slot,
  );
}
