// The workflow's graph, which the server lays out, with what a run is doing on it.

import { request } from "./api.js";
import { button, h, panel } from "./dom.js";
import { count, roughly } from "./format.js";

const SVG = "http://www.w3.org/2000/svg";

const rules = { createHTML: (/** @type {string} */ text) => text };
const policy = globalThis.trustedTypes?.createPolicy("drawing", rules) ?? rules;

/** @param {string} path @param {AbortSignal} signal @param {(step: string) => void} [pick] */
export async function loadGraph(path, signal, pick) {
  const text = await (await request(`${path}/graph.svg`, { signal })).text();
  const parsed = new DOMParser().parseFromString(policy.createHTML(text), "image/svg+xml");
  const svg = /** @type {SVGSVGElement} */ (parsed.querySelector("svg"));
  const { width, height } = svg.viewBox.baseVal;

  /** @param {string} selector */
  const all = (selector) => [.../** @type {NodeListOf<SVGElement>} */ (svg.querySelectorAll(selector))];
  const steps = new Map(
    all(".step").map((node) => [
      node.dataset.name ?? "",
      { node, inward: all(`[data-to="${node.dataset.id}"]`), show: counter(node) },
    ]),
  );
  if (pick) {
    svg.role = "group";
    for (const [name, { node }] of steps) {
      Object.assign(node, { role: "button", tabIndex: 0, ariaLabel: name });
      node.addEventListener("click", () => pick(name));
      node.addEventListener("keydown", (event) => {
        if (event.key !== "Enter" && event.key !== " ") return;
        event.preventDefault();
        pick(name);
      });
    }
  }
  const zoom = button("Full size", () => (zoom.ariaPressed = `${svg.classList.toggle("full")}`), "quiet small");
  zoom.ariaPressed = "false";
  const element = panel("graph", "Graph", zoom, h("div", { class: "canvas" }, svg));
  for (const [name, value] of Object.entries({ width, height })) element.style.setProperty(`--${name}`, `${value}px`);

  return {
    element,

    /** @param {string} picked */
    mark(picked) {
      for (const [name, { node }] of steps) node.ariaPressed = `${name === picked}`;
    },

    /** @param {Overview} overview @param {(step: string) => number} callsOf */
    light({ report, progress }, callsOf) {
      for (const { step, working, usage } of progress.steps) {
        const drawn = steps.get(step);
        if (!drawn) continue;
        const state = stateOf(step, working, usage, report);
        drawn.node.dataset.state = state;
        drawn.node.ariaLabel = `${step}: ${state}, calls: ${count(callsOf(step))}`;
        drawn.show(callsOf(step) ? roughly(callsOf(step)) : "");
        for (const edge of drawn.inward) edge.classList.toggle("flowing", working > 0 && !edge.matches(".dashed"));
      }
    },
  };
}

/** @param {string} step @param {number} working @param {Usage} usage @param {RunReport} report */
function stateOf(step, working, usage, { requests, failure }) {
  if (working > 0) return "working";
  if (requests.some((request) => request.step.split("/")[0] === step)) return "waiting";
  if (failure?.step === step) return "failed";
  return usage.calls > 0 ? "called" : "idle";
}

/** Puts a count on the step's corner. @param {SVGElement} node */
function counter(node) {
  const frame = /** @type {SVGRectElement} */ (node.querySelector("rect"));
  const [x, y] = [frame.x.baseVal.value + frame.width.baseVal.value - 3, frame.y.baseVal.value + 1];
  const [group, pill, label] = ["g", "rect", "text"].map((tag) => document.createElementNS(SVG, tag));
  group.setAttribute("transform", `translate(${x} ${y})`);
  group.classList.add("count");
  node.append(group);
  return (/** @type {string} */ text) => {
    if (label.textContent === text) return;
    const width = 12 + 7 * text.length;
    for (const [name, value] of Object.entries({ x: -width / 2, y: -9.5, width, height: 19, rx: 9.5 }))
      pill.setAttribute(name, `${value}`);
    label.textContent = text;
    group.replaceChildren(...(text ? [pill, label] : []));
  };
}
