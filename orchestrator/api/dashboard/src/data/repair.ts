// Retry, cancel and resolve, for one saga or thousands.
import * as api from "./api";
import { withPayload } from "./json";
import { isFinal, type Json, type Phase, type Refusal, type Summary } from "./protocol";

export type Verb = "retry" | "cancel" | "resolve";

/** The call that `resolve` answers for. */
export interface Call {
  step?: string;
  index?: number;
  phase: Phase;
}

/** `call` stands in for the saga's `problem`, when an operator has picked another open call. */
export type Target = Summary & { call?: Call };
export const callOf = (target: Target): Call | undefined => target.call ?? target.problem;

export interface Order {
  verb: Verb;
  reason: string;
  status?: "ok" | "failed";
  output?: Json;
}

export type Outcome = { target: Target } & ({ after: Summary } | { refusal: Refusal });

export const mostTargets = 10_000;
const requestsPerBatch = 100;
const charactersPerBatch = 256 * 1024;

export function applies(verb: Verb, target: Target): boolean {
  if (verb === "retry") return target.problem !== undefined;
  if (verb === "cancel") return !isFinal(target) && target.state !== "compensating";
  return callOf(target)?.step !== undefined;
}

/** The request may have had its effect, or had none but could yet. Each of the three is safe to send again. */
export const worthResending = ({ code }: Refusal) => ["unavailable", "unreachable", "overloaded"].includes(code);

/** The sagas that a filter picks now. `more` says that it picks more than `mostTargets`. */
export async function gather(filter: api.Query, signal: AbortSignal): Promise<{ targets: Target[]; more: boolean }> {
  const targets: Target[] = [];
  let cursor: string | undefined;
  do {
    signal.throwIfAborted();
    const page = await api.list({ ...filter, cursor, limit: Math.min(1000, mostTargets - targets.length) });
    const open = page.sagas.filter((saga) => !isFinal(saga) || saga.problem);
    targets.push(...open);
    // The finished come after the unfinished, and there may be millions.
    cursor = open.length < page.sagas.length ? undefined : page.cursor;
  } while (cursor && targets.length < mostTargets);
  return { targets, more: cursor !== undefined };
}

function requestFor(target: Target, { verb, reason, status, output }: Order): string {
  const common = { op: verb, id: target.id, reason };
  if (verb !== "resolve") return JSON.stringify(common);
  // With these, a saga that has moved on since the preview refuses, rather than have another call answered.
  const { step, index, phase } = callOf(target)!;
  return withPayload({ ...common, step, index, phase, status }, "output", output);
}

async function send(targets: Target[], order: Order): Promise<Outcome[]> {
  try {
    const replies = await api.batch<Summary>(targets.map((target) => requestFor(target, order)));
    return replies.map((reply, at) => ({
      target: targets[at]!,
      ...(reply.ok ? { after: reply } : { refusal: reply.error }),
    }));
  } catch (thrown) {
    const refusal = api.asApiError(thrown);
    return targets.map((target) => ({ target, refusal }));
  }
}

/** Yields the outcomes batch by batch, and stops early once the orchestrator is in difficulty. */
export async function* carryOut(targets: Target[], order: Order, signal: AbortSignal): AsyncGenerator<Outcome[]> {
  const size = Math.min(requestsPerBatch, Math.ceil(charactersPerBatch / (order.output?.length ?? 1)));
  for (let from = 0; from < targets.length && !signal.aborted; from += size) {
    const outcomes = await send(targets.slice(from, from + size), order);
    yield outcomes;
    if (outcomes.every((outcome) => "refusal" in outcome && worthResending(outcome.refusal))) return;
  }
}
