import { randomUUID } from "node:crypto";

import { note } from "./codec.js";
import { Dialer, type Endpoints, chosenEndpoints } from "./dialer.js";
import { SkaldError } from "./errors.js";
import { Exchange, type Message, type Policy } from "./exchange.js";
import { type KeyOptions, chosenKeys } from "./keys.js";
import { type Outcome, checked, outcomeFields } from "./outcome.js";
import { type Page, type State, type Status, type Summary, type View, isSettled, summaryIn } from "./replies.js";
import { Subscription } from "./subscription.js";

// A restart forgets who was waiting, and ZeroMQ does not tell of it. So a long wait is a series of short ones.
const LONGEST_WAIT = 2000;

/** Times are in milliseconds. */
export interface ClientOptions extends KeyOptions {
  endpoint?: Endpoints;
  /** How long to try if no orchestrator has ever been reached. */
  firstContact?: number;
  /** How long to try after that. */
  outage?: number;
}

/** Milliseconds to wait for the saga to be final or stuck; `true` is for as long as it takes. */
export type Wait = boolean | number;

export interface StartOptions {
  id?: string;
  meta?: Record<string, string>;
  wait?: Wait;
}

export interface StatusOptions {
  wait?: Wait;
  history?: boolean;
}

export interface ListOptions {
  saga?: string;
  state?: State;
  troubled?: boolean;
  group?: string;
  search?: string;
  limit?: number;
  cursor?: string;
}

export interface Reason {
  reason?: string;
}

export interface ResolveOptions extends Reason {
  index?: number;
  /** With it, the request means one call (item 0, unless `index` is given), and so is safe to send again. */
  phase?: "action" | "compensation";
}

const deadlineOf = (wait: Wait = false) => (wait === true ? Infinity : performance.now() + Number(wait));
const sliceUntil = (deadline: number) => Math.ceil(Math.max(0, Math.min(deadline - performance.now(), LONGEST_WAIT)));

/** Starts and steers sagas. Calls that are in flight together share frames. A refusal rejects with a SkaldError. */
export class Client {
  readonly #exchange: Exchange;
  readonly #policy: Policy;
  readonly #untilTaken: Policy;
  readonly #subscriptions = new Map<number | undefined, Subscription>();

  constructor({ endpoint, firstContact = 2000, outage = 15_000, ...keys }: ClientOptions = {}) {
    this.#policy = { patience: outage, firstContact, silence: 2000, resendAfter: ["unavailable"] };
    this.#untilTaken = { ...this.#policy, resendAfter: ["unavailable", "overloaded"] };
    this.#exchange = new Exchange(
      new Dialer(chosenKeys(keys)),
      chosenEndpoints(endpoint),
      (push) => push.op === "change" && this.#subscriptions.get(push.ref)?.take(push),
      () => this.#subscriptions.size > 0,
    );
  }

  /** Calls that are still in flight fail with `unavailable`. */
  close(): void {
    for (const subscription of this.#subscriptions.values()) subscription.close();
    this.#exchange.close();
  }

  [Symbol.dispose](): void {
    this.close();
  }

  async ping(): Promise<void> {
    await this.#call({ op: "ping" });
  }

  async define(source: string): Promise<{ saga: string; version: number }> {
    const { saga, version } = await this.#call({ op: "define", source });
    return { saga: saga as string, version: version as number };
  }

  async start<Output = unknown>(saga: string, input?: unknown, options: StartOptions = {}): Promise<Summary<Output>> {
    const deadline = deadlineOf(options.wait);
    const id = options.id ?? randomUUID().replaceAll("-", ""); // With an id, sending it again cannot run it twice.
    try {
      const request = { op: "start", saga, id, input, meta: options.meta, wait: sliceUntil(deadline) };
      const first = summaryIn<Status<Output>>(await this.#call(request));
      // Not `start` again, which would run the saga twice if it had ended and expired meanwhile.
      const { input: _, meta, lock, steps, ...summary } = await this.#follow(first, { op: "status", id }, deadline);
      // With an id of our own making, `existing` can only tell of our own earlier sending.
      return Object.assign(summary, { existing: id === options.id && first.existing === true });
    } catch (fault) {
      if (!(fault instanceof SkaldError)) throw fault;
      const doubtful = fault.code === "unavailable" && this.#exchange.contacted;
      const remark = doubtful ? `; the saga ${JSON.stringify(id)} may have started` : "";
      throw new SkaldError(fault.code, fault.message + remark, id);
    }
  }

  async status<Output = unknown>(id: string, options: StatusOptions = {}): Promise<Status<Output>> {
    const deadline = deadlineOf(options.wait);
    const request = { op: "status", id, history: options.history };
    const first = summaryIn<Status<Output>>(await this.#call({ ...request, wait: sliceUntil(deadline) }));
    return this.#follow(first, request, deadline);
  }

  async list({ saga, state, troubled, group, search, limit, cursor }: ListOptions = {}): Promise<Page> {
    const filters = { saga, state, troubled: troubled || undefined, group, search };
    const reply = await this.#call({ op: "list", ...filters, limit, cursor });
    return { sagas: (reply.sagas as Message[]).map(summaryIn), cursor: reply.cursor as string | undefined };
  }

  cancel(id: string, { reason }: Reason = {}): Promise<Summary> {
    return this.#steer({ op: "cancel", id }, reason);
  }

  signal(id: string, name: string, data?: unknown, { reason }: Reason = {}): Promise<Summary> {
    return this.#steer({ op: "signal", id, name, data }, reason);
  }

  retry(id: string, { reason }: Reason = {}): Promise<Summary> {
    return this.#steer({ op: "retry", id }, reason);
  }

  /** Without a `phase` it is sent only once, because a repeat could answer for the step's compensation as well. */
  async resolve(id: string, step: string, outcome: Outcome, options: ResolveOptions = {}): Promise<Summary> {
    const { status, output, message } = outcomeFields(checked(outcome));
    const { index, phase, reason = message } = options;
    const request = { op: "resolve", id, step, index, status, output };
    if (phase) return this.#steer({ ...request, phase, index: index ?? 0 }, reason);
    const once = { ...this.#policy, silence: Infinity, resendAfter: [] };
    await this.ping(); // It sits out a restart, which the request itself cannot.
    try {
      return await this.#steer(request, reason, once);
    } catch (fault) {
      if (!(fault instanceof SkaldError) || fault.code !== "unavailable") throw fault;
      const remark = "; it may have taken effect, so look at the saga's history before you repeat it";
      throw new SkaldError(fault.code, fault.message + remark);
    }
  }

  /** Answers a pending command, and resolves once that is stored. */
  async outcome(token: string, outcome: Outcome): Promise<void> {
    await this.#call({ op: "outcome", token, ...outcomeFields(checked(outcome)) }, this.#untilTaken);
  }

  /** Follows one saga, or all. Whatever happens after it resolves is seen. */
  async subscribe(id?: string): Promise<Subscription> {
    const forget = () => void this.#subscriptions.delete(subscription.ref);
    const subscription = new Subscription(this.#exchange, this.#untilTaken, id, forget);
    this.#subscriptions.set(subscription.ref, subscription);
    await subscription.open();
    return subscription;
  }

  /** Stuck and troubled sagas, counted by their problem. */
  async troubles(): Promise<View[]> {
    return (await this.#view({ op: "troubles" })).groups as View[];
  }

  async definitions(): Promise<View[]> {
    return (await this.#view({ op: "definitions" })).definitions as View[];
  }

  definition(saga: string, version?: number): Promise<View> {
    return this.#view({ op: "definition", saga, version });
  }

  stats(): Promise<View> {
    return this.#view({ op: "stats" });
  }

  /** It is answered also while the orchestrator cannot serve. */
  health(): Promise<View> {
    return this.#view({ op: "health" });
  }

  #call(request: Message, policy = this.#policy): Promise<Message> {
    return this.#exchange.call(request, policy);
  }

  async #view(request: Message): Promise<View> {
    const { ok, ref, ...fields } = await this.#call(request);
    return fields;
  }

  async #steer(request: Message, reason: string | undefined, policy?: Policy): Promise<Summary> {
    return summaryIn(await this.#call({ ...request, reason: reason && note(reason) }, policy));
  }

  async #follow<T extends Summary>(summary: T, request: Message, deadline: number): Promise<T> {
    for (let wait; !isSettled(summary) && (wait = sliceUntil(deadline)) > 0; ) {
      summary = summaryIn<T>(await this.#call({ ...request, wait }));
    }
    return summary;
  }
}
