// Figures and names, as people read them.

const grouped = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const dated = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** @param {number} number */
export const count = (number) => grouped.format(number);

/** @param {unknown} number */
export const roughly = (number) => compact.format(Number(JSON.stringify(number)));

/** @param {number} number @param {string} noun */
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} time */
export const date = (time) => (time < 8.64e15 ? dated.format(time) : "never");

/** @param {number} ms */
export function duration(ms) {
  const [seconds, minutes, hours] = [1e3, 6e4, 36e5].map((unit) => Math.floor(ms / unit));
  if (ms < 1) return "<1 ms";
  if (seconds < 1) return `${Math.floor(ms)} ms`;
  if (minutes < 1) return `${(Math.floor(ms / 100) / 10).toFixed(1)} s`;
  if (hours < 1) return `${minutes} min ${seconds % 60} s`;
  return hours < 24 ? `${hours} h ${minutes % 60} min` : `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

/** @param {number} time */
export function ago(time) {
  const minutes = Math.floor((Date.now() - time) / 6e4);
  if (minutes < 60) return minutes < 1 ? "just now" : `${minutes} min ago`;
  return minutes < 1440 ? `${Math.floor(minutes / 60)} h ago` : date(time);
}

/** @param {number} size */
export const bytes = (size) =>
  size < 2 ** 20 ? `${Math.ceil(size / 1024)} KiB` : `${(size / 2 ** 20).toFixed(1)} MiB`;

/** @param {Usage} usage */
export const tokens = ({ tokens }) => tokens && `${roughly(tokens.input)} in, ${roughly(tokens.output)} out`;

/** @param {Verdict} verdict */
export const verdictName = (verdict) => (typeof verdict === "string" ? verdict : Object.keys(verdict)[0]);

/** @param {Status} status */
export const isLive = (status) => status === "running" || status === "waiting";

/** @param {string} id */
export const runPath = (id) => `runs/${encodeURIComponent(id)}`;

/** @param {string} name */
export const workflowPath = (name) => `workflows/${encodeURIComponent(name)}`;
