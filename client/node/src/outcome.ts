// What a handler answers.
import { Packed, note, pack, unpack } from "./codec.js";

const PAYLOAD_BYTES = 4 << 20;

/** Made by `ok`, `failed`, `error` or `pending`. */
export class Outcome {
  constructor(
    readonly status: "ok" | "failed" | "error" | "pending",
    readonly packed?: Uint8Array,
    readonly message?: string,
  ) {}

  get output(): unknown {
    return this.packed && unpack(this.packed);
  }
}

/** Done. The output is packed at once, so that one that cannot be sent throws before a transaction commits. */
export function ok(output?: unknown): Outcome {
  return new Outcome("ok", output === undefined ? undefined : pack(output));
}

/** A refusal: nothing under this key has taken effect, or will. It is not retried. */
export function failed(message: string): Outcome {
  return new Outcome("failed", undefined, note(message));
}

/** A passing fault or an unknown effect. It is retried. */
export function error(message: string): Outcome {
  return new Outcome("error", undefined, note(message));
}

/** Accepted; the answer comes later. */
export function pending(): Outcome {
  return new Outcome("pending");
}

/** Nothing else passes for `ok`: a forgotten `return` before `failed(...)` must not complete a step. */
export function checked(answer: unknown): Outcome {
  if (answer instanceof Outcome) return answer;
  throw new TypeError(`the handler returned ${typeof answer}, not ok(), failed(), error() or pending()`);
}

/** An oversize output stays `ok`, since the action took effect. Enough is sent for the orchestrator to refuse it. */
export function outcomeFields({ status, packed, message }: Outcome) {
  const output = packed && (packed.length > PAYLOAD_BYTES ? packed.subarray(0, PAYLOAD_BYTES) : new Packed(packed));
  return { status, output, message };
}
