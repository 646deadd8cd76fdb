// Elements are made here and strings become text nodes, so nothing that a step says can become markup.

/**
 * A property that is a function listens for the event of that name. Others are attributes.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} [properties]
 * @param {Child[]} children
 */
export function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  return fill(element, children);
}

/** @template {Element} Parent @param {Parent} parent @param {Child[]} children */
export function fill(parent, ...children) {
  /** @param {Child} child */
  const add = (child) => (Array.isArray(child) ? child.forEach(add) : child && parent.append(child));
  parent.replaceChildren();
  add(children);
  return parent;
}

/** @type {WeakMap<Element, string>} */
const shown = new WeakMap();

/**
 * Fills it only when `key` has changed, so that looking again does not disturb a selection or the focus.
 * @param {Element} parent @param {unknown} key @param {() => Child} make
 */
export function refill(parent, key, make) {
  const text = JSON.stringify([key]);
  if (shown.get(parent) !== text) fill(parent, make());
  shown.set(parent, text);
}

/** @param {string} text @param {(event: Event) => unknown} click @param {string} [style] */
export const button = (text, click, style) => h("button", { type: "button", class: style, click }, text);

/** @param {string} name @param {string} title @param {Child} tools @param {Child[]} content */
export const panel = (name, title, tools, ...content) =>
  h("section", { class: `panel ${name}`, "aria-label": title }, h("header", {}, h("h2", {}, title), tools), content);

/** @param {string} status */
export const badge = (status) => h("span", { class: `badge ${status}` }, status);

/** @param {[string, Child][]} pairs Those with no value are left out. */
export const facts = (pairs) =>
  h(
    "dl",
    { class: "facts" },
    pairs.map(([name, value]) => value && h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );

/** A place for an error, which is hidden while it has none. */
export const alarm = () => h("p", { class: "alarm", role: "alert" });

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** Shows in `place` why `work` failed, unless it was called off. @param {Element} place @param {() => unknown} work */
export async function attempt(place, work) {
  try {
    fill(place);
    await work();
  } catch (error) {
    if (!(error instanceof DOMException && error.name === "AbortError")) fill(place, messageOf(error));
  }
}

/** @param {string} action @param {() => unknown} submit @param {Child} fields @param {Child} [buttons] */
export function form(action, submit, fields, buttons) {
  const [problem, go] = [alarm(), h("button", { class: "primary" }, action)];
  /** @param {Event} event */
  const send = async (event) => {
    event.preventDefault();
    // A button that is really disabled would lose the focus.
    if (go.ariaDisabled) return;
    go.ariaDisabled = "true";
    await attempt(problem, submit);
    go.ariaDisabled = null;
  };
  return h("form", { submit: send }, fields, problem, h("div", { class: "buttons" }, go, buttons));
}

/** @param {string} title @param {Child[]} content */
export function modal(title, ...content) {
  const dialog = h("dialog", { "aria-label": title }, h("h2", {}, title), content);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** However often the result is called, `draw` runs once, before the next frame. @param {() => void} draw */
export function eachFrame(draw) {
  let frame = 0;
  return () => {
    frame ||= requestAnimationFrame(() => {
      frame = 0;
      draw();
    });
  };
}
