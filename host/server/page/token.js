// The bearer token. It lasts as long as the tab does.

import { form, h, modal } from "./dom.js";

const KEY = "stepwell-token";

/** Moves a token that came in the link out of the address bar and the history. */
export function takeToken() {
  if (!location.hash.startsWith("#token=")) return;
  sessionStorage.setItem(KEY, location.hash.slice("#token=".length));
  history.replaceState(null, "", "#/");
  document.querySelector("dialog")?.close();
}

export const token = () => sessionStorage.getItem(KEY);

/** @type {Promise<void> | undefined} */
let asking;

/** All the requests that are refused wait for one prompt. */
export function askForToken() {
  return (asking ??= new Promise((resolve) => {
    const input = h("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*", autocomplete: "off" });
    const keep = () => {
      sessionStorage.setItem(KEY, input.value.trim());
      dialog.close();
    };
    const dialog = modal(
      "This server needs its token",
      h("p", { class: "hint" }, "It is in the link that the server printed when it started, or in its STEPWELL_TOKEN."),
      form("Continue", keep, [
        h("label", { class: "field" }, h("span", { class: "name" }, "Token"), input),
        token() !== null && h("p", { class: "alarm" }, "The server refused the last one."),
      ]),
    );
    dialog.addEventListener("close", () => {
      asking = undefined;
      resolve();
    });
  }));
}
