// The timeline's axis. Long pauses are left out, or a day's wait for an answer would leave no room for the work.

const LONGEST_PAUSE_MS = 2000;

export class Clock {
  /** Each with the time that has been left out by its end. @type {{ end: number, skipped: number }[]} */
  pauses = [];

  /** @param {number} start */
  constructor(start) {
    this.start = this.latest = start;
  }

  /** Notes a stretch of work. @param {number} began @param {number} ended */
  add(began, ended) {
    while ((this.pauses.at(-1)?.end ?? 0) > began) this.pauses.pop();
    const pause = began - this.latest;
    if (pause > LONGEST_PAUSE_MS) this.pauses.push({ end: began, skipped: this.skipped + pause });
    this.latest = Math.max(this.latest, ended);
  }

  get skipped() {
    return this.pauses.at(-1)?.skipped ?? 0;
  }

  /** Milliseconds along the axis. @param {number} time */
  place(time) {
    return time - this.start - (this.pauses.findLast(({ end }) => end <= time)?.skipped ?? 0);
  }
}
