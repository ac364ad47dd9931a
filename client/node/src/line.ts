// One handler's connection. Capacity belongs to a connection, so with one each, a slow handler holds up no other.
import { hostname } from "node:os";

import { Command, type CommandFields, type Handler, type Later, Lease } from "./command.js";
import { Exchange, type Message, type Policy, TICK } from "./exchange.js";
import { type Outcome, checked, error, outcomeFields } from "./outcome.js";
import { Pace } from "./pace.js";

const WORKER_NAME = `${hostname()}:${String(process.pid)}`;
const HELLO_PERIOD = 1000;
// An orchestrator that is back waits two seconds for `holding`, and for the outcomes that it missed.
const RETRY_PERIOD = 250;
// Handlers that do not await share the thread with the sending of their outcomes.
const LONGEST_TURN = 5;
const UNTIL_STORED: Policy = { patience: Infinity, silence: 500, resendAfter: ["unavailable", "overloaded"] };
const ONCE: Policy = { patience: 2000, silence: Infinity, resendAfter: [] };

/** `console` is one, as are most loggers. */
export interface Logger {
  info(message: string): void;
  warn(message: string): void;
  /** Gets what handlers throw, which may quote payloads. */
  debug?(fault: unknown): void;
}

export class Line {
  readonly #endpoint: string;
  readonly #name: string;
  readonly #handler: Handler;
  readonly #log: Logger;
  readonly #exchange: Exchange;
  readonly #pace: Pace;
  #draining = false;
  #closed = false;

  readonly #held = new Map<string, Lease>();
  readonly #waiting: Command[] = [];
  #running = 0;
  #turnDue = false;

  #welcome?: boolean;
  #helloDue = 0;
  #awake = performance.now();
  #woke = 0;
  #asleepSince?: number;

  constructor(endpoint: string, name: string, handler: Handler, concurrency: number, log: Logger) {
    this.#endpoint = endpoint;
    this.#name = name;
    this.#handler = handler;
    this.#pace = new Pace(concurrency);
    this.#log = log;
    this.#exchange = new Exchange(endpoint, this.#take.bind(this), () => true);
  }

  get running(): boolean {
    return this.#running > 0;
  }

  get settled(): boolean {
    return this.#exchange.idle;
  }

  tick(): void {
    const now = this.#lookAtClock();
    // The hello goes first, so that what is released does not come straight back.
    if (this.#pace.adjust(now) || now >= this.#helloDue) this.#sayHello();
    for (const command of this.#waiting.splice(Math.max(0, this.#capacity - this.#running))) this.#release(command);
  }

  drain(): void {
    this.#draining = true;
    this.#helloDue = 0;
    this.tick();
  }

  revoke(): void {
    for (const lease of this.#held.values()) lease.revoke();
  }

  close(): void {
    this.#closed = true;
    this.#exchange.close();
  }

  later(token: string): Later {
    return { token, answer: (outcome) => this.#answer(token, checked(outcome)), extend: () => this.#extend(token) };
  }

  get #capacity(): number {
    return this.#draining ? 0 : this.#pace.concurrency + this.#pace.spare;
  }

  /** Notices if the loop was blocked, or the process frozen. Commands may then be older than they seem. */
  #lookAtClock(): number {
    const now = performance.now();
    if (now - this.#awake > 2 * TICK) {
      this.#asleepSince ??= this.#awake;
      this.#woke = this.#helloDue = now;
    }
    return (this.#awake = now);
  }

  #sayHello(): void {
    const said = performance.now();
    this.#helloDue = said + HELLO_PERIOD;
    const holding = [...this.#held.keys()];
    const hello = { op: "hello", name: WORKER_NAME, handlers: [this.#name], capacity: this.#capacity, holding };
    this.#exchange.post(hello, ONCE, (reply) => this.#greeted(said, reply));
  }

  #greeted(said: number, { error }: Message): void {
    if (error) this.#helloDue = Math.min(this.#helloDue, said + RETRY_PERIOD);
    else if (said >= this.#woke) this.#asleepSince = undefined; // All that was sent meanwhile came before this reply.

    if (this.#welcome === !error || this.#draining) return;
    this.#welcome = !error;
    if (error) this.#log.warn(`${this.#name} is waiting: ${error.message}`);
    else this.#log.info(`${this.#name} is working for ${this.#endpoint}`);
  }

  #take(message: Message): void {
    if (message.op !== "command") return;
    const fields = message as unknown as CommandFields;
    const now = this.#lookAtClock();
    const lease = new Lease(fields.timeout_ms, this.#asleepSince ?? now);
    const command = new Command(fields, lease, this.later(fields.token));
    this.#held.set(command.token, lease);
    if (this.#draining) return this.#release(command);
    this.#waiting.push(command);
    this.#beginSoon();
  }

  #beginSoon(): void {
    if (this.#turnDue || this.#waiting.length === 0 || this.#running >= this.#pace.concurrency) return;
    this.#turnDue = true;
    setImmediate(() => {
      const end = performance.now() + LONGEST_TURN;
      while (this.#running < this.#pace.concurrency && performance.now() < end) {
        const command = this.#waiting.shift();
        if (!command) break;
        if (command.shouldStop()) this.#release(command);
        else void this.#run(command);
      }
      this.#turnDue = false;
      this.#beginSoon();
    });
  }

  async #run(command: Command): Promise<void> {
    this.#running++;
    let outcome;
    try {
      outcome = checked(await this.#handler(command));
    } catch (fault) {
      outcome = this.#thrown(command, fault);
    }
    this.#running--;
    this.#pace.finished++;
    this.#held.get(command.token)?.end();
    this.#held.delete(command.token);
    if (!this.#closed) this.#answer(command.token, outcome);
    this.#beginSoon();
  }

  #thrown(command: Command, fault: unknown): Outcome {
    const kind = fault instanceof Error ? fault.name : `a value of type ${typeof fault}`;
    this.#log.warn(`${this.#name} threw ${kind} in the saga ${JSON.stringify(command.id)}`);
    this.#log.debug?.(fault);
    return error(fault instanceof Error ? `${kind}: ${fault.message}` : typeof fault === "string" ? fault : kind);
  }

  #release({ token }: Command): void {
    this.#held.delete(token);
    this.#exchange.post({ op: "release", token }, ONCE, () => {});
  }

  #answer(token: string, outcome: Outcome): void {
    if (this.#closed) throw new Error("the worker has stopped; answer with Client.outcome");
    this.#exchange.post({ op: "outcome", token, ...outcomeFields(outcome) }, UNTIL_STORED, ({ error }) => {
      if (error) this.#log.warn(`an outcome of ${this.#name} was not stored: ${error.message}`);
    });
  }

  #extend(token: string): void {
    if (this.#closed) return;
    this.#exchange.post({ op: "extend", token }, ONCE, ({ error }) => {
      if (error?.code === "too_late" || error?.code === "not_found") this.#held.get(token)?.revoke();
    });
  }
}
