// Keeps a page fresh at little cost to the orchestrator.
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { type ApiError, asApiError } from "./api";

/** After a failure, `data` is still the last that came. */
export interface Polled<T> {
  data?: T;
  error?: ApiError;
  refresh: () => void;
}

export const every = { stats: 1000, page: 2000, rarely: 10_000, once: Infinity };

/** Sent after an operator has changed something, so that all that shows it is read again. */
export const sagasChanged = "skald:sagas-changed";

// A slow question, such as a search through a million sagas, is asked that much less often.
const restPerWork = 20;
const longestRestInIntervals = 10;

/** One request at a time, and none while the tab is hidden. */
class Poller<T> {
  data?: T;
  error?: ApiError;
  private changed?: () => void;
  private timer?: number;
  private busy = false;
  private askedAgain = false;

  constructor(
    private readonly load: (previous?: T) => Promise<T>,
    private readonly intervalMs: number,
  ) {}

  start(changed: () => void): () => void {
    const listening = new AbortController();
    for (const event of this.intervalMs === every.once ? [] : ["visibilitychange", sagasChanged]) {
      addEventListener(event, this.refresh, { signal: listening.signal, capture: true });
    }
    this.changed = changed;
    void this.run();
    return () => {
      this.changed = undefined;
      listening.abort();
      clearTimeout(this.timer);
    };
  }

  readonly refresh = () => {
    if (this.busy) this.askedAgain = true;
    else if (this.changed && !(document.hidden && this.intervalMs !== every.once)) void this.run();
  };

  private async run() {
    clearTimeout(this.timer);
    const began = performance.now();
    [this.busy, this.askedAgain] = [true, false];
    try {
      this.data = await this.load(this.data);
      this.error = undefined;
    } catch (thrown) {
      this.error = asApiError(thrown);
    }
    this.busy = false;
    this.changed?.();
    const rest = this.askedAgain ? 0 : this.restAfter(performance.now() - began);
    if (rest < Infinity) this.timer = setTimeout(this.refresh, rest);
  }

  private restAfter(workMs: number) {
    if (this.error) return every.page;
    return Math.max(this.intervalMs, Math.min(workMs * restPerWork, this.intervalMs * longestRestInIntervals));
  }
}

/** `load` is taken anew, and the data forgotten, only when one of `inputs` changes. */
export function usePoll<T>(load: (previous?: T) => Promise<T>, intervalMs: number, inputs: unknown[] = []): Polled<T> {
  const poller = useMemo(() => new Poller(load, intervalMs), inputs);
  const [, redraw] = useState({});
  useLayoutEffect(() => poller.start(() => redraw({})), [poller]);
  return { data: poller.data, error: poller.error, refresh: poller.refresh };
}
