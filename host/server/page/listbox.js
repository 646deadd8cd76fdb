// A list of any length, of which only the rows in sight exist.

import { eachFrame, fill, h } from "./dom.js";

const ROW = 28;
/** Browsers cannot make an element much taller. Past it, a pixel of scrolling moves the rows by more than one. */
const TALLEST = 8_000_000;

/**
 * It stays at its end as it grows, until a person moves away from there.
 * @param {string} label
 * @param {{ size(): number, draw(row: number): HTMLElement, open(row: number): void, move(row: number): void }} source
 */
export function listbox(label, source) {
  let [cursor, follows, lastTop] = [-1, true, 0];
  const rows = h("div", { class: "rows" });
  const space = h("div", { class: "space" }, rows);
  const element = h("div", { class: "listbox", role: "listbox", "aria-label": label, tabindex: 0 }, space);
  const range = () => Math.max(0, element.scrollHeight - element.clientHeight);
  const stretch = () => Math.max(1, (source.size() * ROW - element.clientHeight) / (range() || Infinity));

  function draw() {
    const size = source.size();
    if (element.scrollTop !== lastTop) follows = element.scrollTop >= range() - 2;
    space.style.height = `${Math.min(size * ROW, TALLEST)}px`;
    if (follows) element.scrollTop = range();
    lastTop = element.scrollTop;
    const top = lastTop * stretch();
    const first = Math.floor(top / ROW);
    const length = Math.max(0, Math.min(size - first, Math.ceil(element.clientHeight / ROW) + 1));
    rows.style.translate = `0 ${lastTop - (top % ROW)}px`;
    fill(
      rows,
      Array.from({ length }, (_, place) => option(first + place, size)),
    );
    if (cursor >= first && cursor < first + length) element.setAttribute("aria-activedescendant", `row-${cursor}`);
    else element.removeAttribute("aria-activedescendant");
  }

  /** @param {number} index @param {number} size */
  function option(index, size) {
    const row = source.draw(index);
    row.classList.toggle("cursor", index === cursor);
    return Object.assign(row, { id: `row-${index}`, role: "option", ariaPosInSet: index + 1, ariaSetSize: size });
  }

  /** @param {number} index */
  function moveTo(index) {
    cursor = Math.max(0, Math.min(source.size() - 1, index));
    const [least, most] = [(cursor + 1) * ROW - element.clientHeight, cursor * ROW];
    element.scrollTop = Math.max(least, Math.min(most, element.scrollTop * stretch())) / stretch();
    [follows, lastTop] = [cursor === source.size() - 1, element.scrollTop];
    refresh();
  }

  const refresh = eachFrame(draw);
  element.addEventListener("scroll", refresh);
  new ResizeObserver(refresh).observe(element);
  // A row may be drawn again between a press and its release, and then there would be no click.
  rows.addEventListener("mousedown", (event) => {
    const place = /** @type {Element} */ (event.target).closest("[role=option]")?.ariaPosInSet;
    if (!place || event.button !== 0) return;
    event.preventDefault();
    element.focus(/** @type {FocusOptions} */ ({ preventScroll: true, focusVisible: false }));
    moveTo(Number(place) - 1);
    source.open(cursor);
  });
  element.addEventListener("keydown", (event) => {
    const page = Math.max(1, Math.floor(element.clientHeight / ROW) - 1);
    const from = cursor < 0 ? Math.ceil((element.scrollTop * stretch()) / ROW) - 1 : cursor;
    /** @type {Record<string, number>} */
    const moves = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: page,
      PageUp: -page,
      Home: -Infinity,
      End: Infinity,
      Enter: 0,
      " ": 0,
    };
    if (!Object.hasOwn(moves, event.key) || source.size() === 0) return;
    event.preventDefault();
    moveTo(cursor < 0 && moves[event.key] === 0 ? from + 1 : from + moves[event.key]);
    (moves[event.key] === 0 ? source.open : source.move)(cursor);
  });

  const reset = () => {
    [cursor, follows, lastTop, element.scrollTop] = [-1, false, 0, 0];
    refresh();
  };
  return { element, refresh, reset, moveTo };
}
