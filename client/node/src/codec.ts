// Values as msgpack. The library reads and writes the bytes; this keeps what it would lose of other languages' values.
import { Decoder, Encoder, ExtData, decodeTimestampExtension, encodeTimestampExtension } from "@msgpack/msgpack";

const TIMESTAMP = -1;
const DEEPEST = 512;
const NOTE_BYTES = 2048;
const LONE_SURROGATE = /\p{Surrogate}/u;

/** A value that is msgpack already. */
export class Packed {
  constructor(readonly bytes: Uint8Array) {}
}

const scalars = new Encoder({ useBigInt64: true });
const floats = new Encoder({ forceIntegerToFloat: true });

function packScalar(value: unknown): Uint8Array {
  if (typeof value === "string" && LONE_SURROGATE.test(value)) throw new TypeError("text holds half a surrogate pair");
  if (typeof value === "bigint" && (value < -(2n ** 63n) || value >= 2n ** 64n)) {
    throw new RangeError("an integer does not fit in 64 bits");
  }
  if (value instanceof Date && Number.isNaN(value.getTime())) throw new RangeError("a Date is invalid");
  if (Object.is(value, -0)) return floats.encode(value);
  const wide = Number.isSafeInteger(value) && Math.abs(value as number) >= 2 ** 31;
  return scalars.encode(wide ? BigInt(value as number) : value);
}

function header(kind: "list" | "map", count: number): Uint8Array {
  const [short, long] = kind === "list" ? [0x90, 0xdd] : [0x80, 0xdf];
  if (count < 16) return Uint8Array.of(short | count);
  return count < 2 ** 16
    ? Uint8Array.of(long - 1, count >> 8, count)
    : Uint8Array.of(long, count >> 24, count >> 16, count >> 8, count);
}

function isScalar(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return true;
  return value instanceof Uint8Array || value instanceof Date || value instanceof ExtData;
}

function entriesOf(value: object): [unknown, unknown][] {
  if (value instanceof Map) return [...(value as Map<unknown, unknown>)];
  // A Promise, an Error or an ArrayBuffer would pass for an empty map.
  const kind = Object.prototype.toString.call(value);
  if (kind !== "[object Object]") throw new TypeError(`msgpack cannot hold this ${kind.slice(8, -1)}`);
  return Object.entries(value).filter((entry) => entry[1] !== undefined);
}

function write(value: unknown, parts: Uint8Array[], depth: number): void {
  if (depth > DEEPEST) throw new RangeError("a value holds itself, or is nested too deep");
  if (isScalar(value)) {
    parts.push(packScalar(value));
  } else if (value instanceof Packed) {
    parts.push(value.bytes);
  } else if (Array.isArray(value) || value instanceof Set) {
    parts.push(header("list", Array.isArray(value) ? value.length : value.size));
    for (const element of value) write(element, parts, depth + 1);
  } else if (typeof (value as { toJSON?: unknown }).toJSON === "function") {
    write((value as { toJSON(): unknown }).toJSON(), parts, depth + 1);
  } else {
    const entries = entriesOf(value as object);
    parts.push(header("map", entries.length));
    for (const entry of entries) for (const half of entry) write(half, parts, depth + 1);
  }
}

export function pack(value: unknown): Uint8Array {
  const parts: Uint8Array[] = [];
  write(value, parts, 0);
  return Buffer.concat(parts);
}

export function packBatch(messages: Uint8Array[]): Uint8Array {
  return Buffer.concat([header("list", messages.length), ...messages]);
}

/** A message or reason as the orchestrator keeps it: UTF-8, and short. */
export function note(text: string): string {
  const bytes = Buffer.allocUnsafe(NOTE_BYTES);
  return bytes.toString("utf8", 0, bytes.write(text));
}

// The library puts every map in an object. A key that an object cannot take goes in as a symbol, which stands for it.
const oddKeys = new Map<symbol, unknown>();
const PROTO = Symbol("__proto__");

function standIn(key: unknown): string {
  if (typeof key === "string") return key;
  const symbol = Symbol();
  oddKeys.set(symbol, key === PROTO ? "__proto__" : key);
  return symbol as unknown as string;
}

function readKey(bytes: Uint8Array, start: number, length: number): string {
  const key = Buffer.from(bytes.buffer, bytes.byteOffset + start, length).toString();
  return key === "__proto__" ? (PROTO as unknown as string) : key;
}

function readExtension(data: Uint8Array, type: number): Date | ExtData {
  const date = type === TIMESTAMP && [4, 8, 12].includes(data.length) ? decodeTimestampExtension(data) : undefined;
  const exact = date && Buffer.compare(encodeTimestampExtension(date) ?? Buffer.of(), data) === 0;
  return exact ? date : new ExtData(type, data);
}

const decoder = new Decoder({
  useBigInt64: true,
  mapKeyConverter: standIn,
  keyDecoder: { canBeCached: (length) => length === "__proto__".length, decode: readKey },
  extensionCodec: { tryToEncode: () => null, decode: readExtension },
});

function revive(value: unknown): unknown {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  if (isScalar(value)) return value;
  if (Array.isArray(value)) return value.map(revive);

  const fields = value as Record<string | symbol, unknown>;
  for (const key of Object.keys(fields)) fields[key] = revive(fields[key]);
  const symbols = oddKeys.size > 0 ? Object.getOwnPropertySymbols(fields) : [];
  if (symbols.length === 0) return fields;
  const odd = symbols.map((symbol): [unknown, unknown] => [revive(oddKeys.get(symbol)), revive(fields[symbol])]);
  const entries = [...Object.entries(fields), ...odd];
  return odd.every(([key]) => typeof key === "string") ? Object.fromEntries(entries) : new Map(entries);
}

/** Every sound msgpack value has a form, so no saga's data can spoil the frame that it shares with others. */
export function unpack(bytes: Uint8Array): unknown {
  try {
    return revive(decoder.decode(bytes));
  } finally {
    oddKeys.clear();
  }
}
