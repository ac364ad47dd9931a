// Gets requests answered over a connection that may break: batches them, matches replies, and sends again.
import { pack, packBatch, unpack } from "./codec.js";
import { Dealer } from "./dealer.js";
import { SkaldError } from "./errors.js";

export const TICK = 50;
const PAUSE_AFTER_REFUSAL = 100;
const BATCH_REQUESTS = 256;
const BATCH_BYTES = 256 << 10;
const WINDOW_REQUESTS = 16_384;
const WINDOW_BYTES = 8 << 20;

export interface Message {
  op?: string;
  ref?: number;
  wait?: number;
  error?: { code: string; message: string };
  [field: string]: unknown;
}

export type Listener = (message: Message) => void;

/** How hard to try. Times are in milliseconds, and do not count a request's own `wait`. */
export interface Policy {
  patience: number;
  /** Replaces `patience` until something has been sent. */
  firstContact?: number;
  /** A reply this late counts as lost. */
  silence: number;
  resendAfter: string[];
}

interface Request {
  ref: number;
  packed: Uint8Array;
  wait: number;
  policy: Policy;
  onReply: Listener;
  since: number;
  sendAgain: number;
  refusal?: Message;
}

const unavailable = (message: string): Message => ({ error: { code: "unavailable", message } });

export class Exchange {
  contacted = false;
  readonly #endpoint: string;
  readonly #onPush: Listener;
  readonly #expectsPushes: () => boolean;
  readonly #dealer: Dealer;
  #closed = false;
  #lastRef = 0;

  /** Those that await room in the window. */
  readonly #queue = new Map<number, Request>();
  readonly #window = new Map<number, Request>();
  #windowBytes = 0;
  /** Those of the window that are to be sent. */
  readonly #outbox = new Set<Request>();
  #flushing = false;
  #reading = false;

  #timer?: NodeJS.Timeout;
  /** It grows to TICK. ZeroMQ does not say when it has connected, but it is soon. */
  #interval = 1;
  #now = 0;
  #lastServed = 0;

  constructor(endpoint: string, onPush: Listener, expectsPushes: () => boolean) {
    this.#endpoint = endpoint;
    this.#onPush = onPush;
    this.#expectsPushes = expectsPushes;
    this.#dealer = new Dealer(endpoint);
  }

  get idle(): boolean {
    return this.#window.size + this.#queue.size === 0;
  }

  newRef(): number {
    return ++this.#lastRef;
  }

  /** `onReply` gets the reply, or a refusal that says why none came. */
  post(message: Message, policy: Policy, onReply: Listener): void {
    if (this.#closed) throw new Error("the connection is closed");
    const ref = (message.ref ??= this.newRef());
    const packed = pack(message);
    // An oversize frame would only close the connection, without a word.
    if (packed.length > WINDOW_BYTES) {
      throw new SkaldError("too_large", `the request is ${packed.length} bytes; a value may have 4 MiB`);
    }
    this.#finish(ref, unavailable("a later request has taken its place"));
    const wait = message.wait ?? 0;
    this.#queue.set(ref, { ref, packed, wait, policy, onReply, since: this.#now, sendAgain: Infinity });
    this.#flushSoon();
    if (!this.#timer) this.#scheduleReview();
    if (!this.#reading) void this.#read();
  }

  call(message: Message, policy: Policy): Promise<Message> {
    return new Promise((resolve, reject) => {
      this.post(message, policy, (reply) => {
        if (reply.error) reject(new SkaldError(reply.error.code, reply.error.message));
        else resolve(reply);
      });
    });
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    clearTimeout(this.#timer);
    this.#dealer.close();
    for (const ref of [...this.#window.keys(), ...this.#queue.keys()]) {
      this.#finish(ref, unavailable("the connection was closed before the reply came"));
    }
  }

  #flushSoon(): void {
    if (this.#flushing) return;
    this.#flushing = true;
    setImmediate(() => void this.#flush());
  }

  async #flush(): Promise<void> {
    for (let batch; (batch = this.#nextBatch()).length > 0; ) {
      if (!(await this.#dealer.send(packBatch(batch.map((request) => request.packed))))) break;
      this.contacted = true;
      for (const request of batch) {
        this.#outbox.delete(request);
        request.sendAgain = this.#now + request.wait + request.policy.silence;
      }
    }
    this.#flushing = false;
  }

  #fillWindow(): void {
    for (const [ref, request] of this.#queue) {
      if (this.#window.size >= WINDOW_REQUESTS || this.#windowBytes >= WINDOW_BYTES) return;
      request.since = Math.max(request.since, this.#lastServed); // A queue that moves uses up no patience.
      this.#queue.delete(ref);
      this.#window.set(ref, request);
      this.#windowBytes += request.packed.length;
      this.#outbox.add(request);
    }
  }

  #nextBatch(): Request[] {
    this.#fillWindow();
    const batch = [];
    let size = 0;
    for (const request of this.#outbox) {
      batch.push(request);
      size += request.packed.length;
      if (batch.length === BATCH_REQUESTS || size >= BATCH_BYTES) break;
    }
    return batch;
  }

  async #read(): Promise<void> {
    this.#reading = true;
    while (!this.#closed && (!this.idle || this.#expectsPushes())) {
      const frame = await this.#dealer.receive();
      if (!frame || this.#closed) continue;
      // A connection that sends only batches is sent only batches.
      for (const message of unpack(frame) as Message[]) {
        if (message.op) this.#onPush(message);
        else this.#takeReply(message);
      }
    }
    this.#reading = false;
  }

  #takeReply(reply: Message): void {
    const request = this.#window.get(reply.ref ?? 0);
    if (!request) return; // The reply to another sending has come already.
    if (reply.error && request.policy.resendAfter.includes(reply.error.code)) {
      request.refusal = reply;
      request.sendAgain = this.#now + PAUSE_AFTER_REFUSAL;
    } else {
      this.#lastServed = this.#now;
      this.#finish(request.ref, reply);
    }
  }

  #finish(ref: number, reply: Message): void {
    const request = this.#window.get(ref) ?? this.#queue.get(ref);
    if (!request) return;
    if (this.#window.delete(ref)) this.#windowBytes -= request.packed.length;
    this.#queue.delete(ref);
    this.#outbox.delete(request);
    if (this.#queue.size > 0) this.#flushSoon();
    request.onReply(reply);
  }

  #scheduleReview(): void {
    const scheduled = performance.now();
    this.#timer = setTimeout(() => {
      // Nothing is read or sent while the loop is blocked, so that time must not use up a request's patience.
      this.#now += Math.min(performance.now() - scheduled, 5 * TICK);
      this.#review();
      this.#timer = undefined;
      if (!this.idle) this.#scheduleReview();
    }, this.#interval);
    this.#interval = Math.min(this.#interval * 2, TICK);
  }

  #review(): void {
    for (const request of this.#window.values()) {
      const { patience, firstContact = Infinity } = request.policy;
      if (this.#now - request.since >= Math.min(request.wait + patience, this.contacted ? Infinity : firstContact)) {
        this.#finish(request.ref, request.refusal ?? this.#noAnswer(patience));
      } else if (this.#now >= request.sendAgain) {
        this.#outbox.add(request);
      }
    }
    this.#flushSoon();
  }

  #noAnswer(patience: number): Message {
    if (!this.contacted) return unavailable(`no orchestrator is listening at ${this.#endpoint}`);
    return unavailable(`the orchestrator at ${this.#endpoint} has not answered for ${patience / 1000}s`);
  }
}
