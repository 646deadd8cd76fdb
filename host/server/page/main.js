// Shows the view that the address names.

import { button, fill, h, messageOf } from "./dom.js";
import { homeView } from "./home.js";
import { runView } from "./run.js";
import { takeToken } from "./token.js";
import { workflowView } from "./workflow.js";

const [main, trail, theme] = ["main", "#trail", "#theme"].map(
  (selector) => /** @type {HTMLElement} */ (document.querySelector(selector)),
);
let leaving = new AbortController();

/** @param {AbortSignal} signal @returns {Promise<View>} */
async function view(signal) {
  if (!JSON.rawJSON) throw new Error("This browser is too old to keep large numbers exact: it has no JSON.rawJSON.");
  const [, kind, name] = location.hash.split("/").map(decodeURIComponent);
  if (!kind) return homeView(signal);
  if (kind === "workflows" && name) return workflowView(name, signal);
  if (kind === "runs" && name) return runView(name, signal);
  throw new Error("There is no such page.");
}

/** @param {unknown} error @returns {View} */
function failedView(error) {
  const ways = h("p", { class: "buttons" }, button("Try again", show), h("a", { href: "#/" }, "All workflows"));
  const content = [h("h1", {}, "This cannot be shown"), h("p", { role: "alert" }, messageOf(error)), ways];
  return { title: "Error", trail: [], element: h("div", { class: "dead-end" }, content) };
}

/** @param {Event} [cause] */
async function show(cause) {
  takeToken();
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  document.querySelector("dialog")?.close();
  main.ariaBusy = "true";
  const shown = await view(signal).catch(failedView);
  if (signal.aborted) return;
  main.ariaBusy = null;
  document.title = `${shown.title} · Stepwell`;
  fill(trail, shown.trail);
  fill(main, shown.element).scrollTo(0, 0);
  if (cause) main.focus();
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function showTheme() {
  const name = localStorage.getItem("stepwell-theme") ?? (prefersDark.matches ? "dark" : "light");
  document.documentElement.dataset.theme = name;
  theme.textContent = name === "dark" ? "Light theme" : "Dark theme";
}

theme.addEventListener("click", () => {
  localStorage.setItem("stepwell-theme", document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  showTheme();
});
prefersDark.addEventListener("change", showTheme);
addEventListener("hashchange", show);
showTheme();
show();
