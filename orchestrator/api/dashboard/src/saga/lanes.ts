// Reads a history as calls over time.
import type { Phase, SagaEvent } from "../data/protocol";

/** A stretch of one call. `ending` is the event that ended it, or what the call is still doing. */
export interface Span {
  phase: Phase;
  from: number;
  to?: number;
  ending: string;
  attempt?: number;
  message?: string;
}

/** A step, or one item of it, or the notifications. */
export interface Lane {
  step?: string;
  index?: number;
  spans: Span[];
  /** It has erred, failed or been stuck. */
  troubled: boolean;
}

export const openSpan = ({ spans }: Lane) => (spans.at(-1)?.to === undefined ? spans.at(-1) : undefined);

function record(lane: Lane, { at, event, phase, attempt, message, code, due }: SagaEvent & { phase: Phase }) {
  const begin = (ending: string, from = at) => lane.spans.push({ phase, from, ending });
  const open = openSpan(lane);
  const end = (ending: string) => {
    if (open?.ending === "stuck" || open?.ending === "pending") open.to = at;
    else if (open && open.from > at)
      lane.spans.pop(); // Its backoff was cut short.
    else if (open) return void Object.assign(open, { to: at, ending, attempt, message });
    if (ending !== "closed") lane.spans.push({ phase, from: at, to: at, ending, attempt, message });
  };
  switch (event) {
    case "ready":
    case "notify":
    case "waiting":
    case "retry":
      end("closed");
      return begin(event === "waiting" ? "waiting" : "running");
    case "error":
      end(code ?? "error");
      return due !== undefined && begin("retrying", due);
    case "pending":
    case "stuck":
      end("closed");
      return lane.spans.push({ phase, from: at, ending: event, attempt, message });
    case "ok":
    case "failed":
    case "closed":
      return end(event);
  }
}

export function lanesOf(history: SagaEvent[]): Lane[] {
  const lanes = new Map<string, Lane>();
  for (const event of history) {
    const { step, index, phase } = event;
    if (!phase) continue;
    const key = `${index} ${step ?? ""}`;
    const lane = lanes.get(key) ?? { step, index, spans: [], troubled: false };
    lanes.set(key, lane);
    record(lane, { ...event, phase });
    lane.troubled ||= ["error", "failed", "stuck"].includes(event.event);
  }
  return [...lanes.values()].filter(({ spans }) => spans.length > 0);
}
