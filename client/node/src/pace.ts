const QUEUE_TIME = 10;
const DEEPEST = 1024;

/** How many commands to hold beyond those that run, so that a quick handler does not idle for each round trip. */
export class Pace {
  spare = 0;
  finished = 0;
  #since = performance.now();

  constructor(readonly concurrency: number) {}

  /** Whether `spare` has changed. It moves by doubling or halving at least, since each move costs a hello. */
  adjust(now: number): boolean {
    let wanted = Math.min(Math.floor((this.finished * QUEUE_TIME) / Math.max(now - this.#since, QUEUE_TIME)), DEEPEST);
    this.finished = 0;
    this.#since = now;
    if (2 * wanted < this.concurrency) wanted = 0;
    if (wanted === this.spare || (this.spare / 2 < wanted && wanted < this.spare * 2)) return false;
    this.spare = wanted;
    return true;
  }
}
