// Retry, cancel and resolve, for one saga or thousands.
import * as api from "./api";
import { withPayload } from "./json";
import { isFinal, type Json, type Phase, type Problem, type Refusal, sagaStates, type Summary } from "./protocol";

export const verbs = ["retry", "resolve", "cancel"] as const;
export type Verb = (typeof verbs)[number];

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
/** So many can be sent first, and watched, before the rest. */
export const trialSize = 5;
const requestsPerBatch = 100;
const charactersPerBatch = 256 * 1024;

export function applies(verb: Verb, target: Target): boolean {
  if (verb === "retry") return target.problem !== undefined;
  if (verb === "cancel") return !isFinal(target) && target.state !== "compensating";
  return callOf(target)?.step !== undefined;
}

/** Those that were not sent, or whose refusal need not be the last word. */
export function leftOver(targets: Target[], outcomes: Outcome[]): Target[] {
  const settled = outcomes.filter((outcome) => "after" in outcome || !worthResending(outcome.refusal));
  const done = new Set(settled.map(({ target }) => target));
  return targets.filter((target) => !done.has(target));
}

/** The request may have had its effect, or had none but could yet. Each of the three is safe to send again. */
const worthResending = ({ code }: Refusal) => ["unavailable", "unreachable", "overloaded"].includes(code);

/** The sagas themselves, or a filter of `list` that finds them. */
export type Subject = { targets: Target[] } | { filter: api.Query };
export type Repair = Subject & { verb: Verb };

export interface Found {
  targets: Target[];
  /** How many the verb does not apply to. */
  exempt: number;
  /** The search stopped at `mostTargets`. */
  more: boolean;
}

/** Asks state by state: millions of sagas may be finished, and some of those are listed among the unfinished. */
function unsettled(filter: api.Query): api.Query[] {
  const states = sagaStates.filter((state) => !filter.state || state === filter.state);
  return states.flatMap((state) => {
    if (!isFinal({ state })) return { ...filter, state };
    return filter.troubled === "false" ? [] : { ...filter, state, troubled: "true" };
  });
}

async function* pagesOf(subject: Subject): AsyncGenerator<Target[], void, void> {
  if ("targets" in subject) return yield subject.targets;
  const seen = new Set<string>(); // One may change its state meanwhile.
  for (const query of unsettled(subject.filter)) {
    let cursor: string | undefined;
    do {
      const page = await api.list({ ...query, cursor, limit: 1000 });
      yield page.sagas.filter(({ id }) => !seen.has(id) && seen.add(id));
      cursor = page.cursor;
    } while (cursor);
  }
}

export async function gather(wanted: Repair, signal: AbortSignal): Promise<Found> {
  const found: Found = { targets: [], exempt: 0, more: false };
  for await (const page of pagesOf(wanted)) {
    signal.throwIfAborted();
    for (const target of page) {
      if (!applies(wanted.verb, target)) found.exempt++;
      else if (found.targets.length < mostTargets) found.targets.push(target);
      else return { ...found, more: true };
    }
  }
  return found;
}

/** Leaves out what would change nothing about the problem. */
export function remediesFor({ kind, code, phase }: Problem): Verb[] {
  const useful: Record<Verb, boolean> = {
    retry: kind !== "blocked" && code !== "expression" && code !== "contradiction",
    resolve: phase !== "notify",
    cancel: phase === "action" && code !== "contradiction",
  };
  return verbs.filter((verb) => useful[verb]);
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
