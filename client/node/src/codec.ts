// Values as msgpack. The library reads and writes the bytes; this keeps what it would lose of other languages' values.
import { Decoder, Encoder, ExtData, decodeTimestampExtension, encodeTimestampExtension } from "@msgpack/msgpack";

const TIMESTAMP = -1;
const DEEPEST = 512;
const NOTE_BYTES = 2048;

type Fields = Record<string, unknown>;

/** A value that is msgpack already. */
export class Packed {
  constructor(readonly bytes: Uint8Array) {}
}

const plain = new Encoder({ ignoreUndefined: true, maxDepth: Infinity });
const bigints = new Encoder({ useBigInt64: true });
const floats = new Encoder({ forceIntegerToFloat: true });

function packBigInt(value: bigint): Uint8Array {
  if (value < -(2n ** 63n) || value >= 2n ** 64n) throw new RangeError("an integer does not fit in 64 bits");
  return bigints.encode(value);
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

function hasToJson(value: object): value is { toJSON(): unknown } {
  return typeof (value as Fields).toJSON === "function";
}

// A Promise, an Error or an ArrayBuffer would pass for an empty map.
const kindOf = (value: object) => Object.prototype.toString.call(value);
const isRecord = (value: object): value is Fields => kindOf(value) === "[object Object]";

function entriesOf(value: object): [unknown, unknown][] {
  if (value instanceof Map) return [...(value as Map<unknown, unknown>)];
  if (!isRecord(value)) throw new TypeError(`msgpack cannot hold this ${kindOf(value).slice(8, -1)}`);
  return Object.entries(value).filter((entry) => entry[1] !== undefined);
}

/**
 * Whether the library writes all of it as we would, and so may have it in one call. It throws for what has no form.
 * `mixed` keeps the objects of which that is not so, or each would be walked again from every level above it.
 */
function isPlain(value: unknown, depth: number, mixed: Set<object>): boolean {
  if (depth > DEEPEST) throw new RangeError("a value holds itself, or is nested too deep");
  if (typeof value === "string" && !value.isWellFormed()) throw new TypeError("text holds half a surrogate pair");
  if (typeof value !== "object" || value === null) return typeof value !== "bigint" && !Object.is(value, -0);
  if (!mixed.has(value) && isPlainObject(value, depth, mixed)) return true;
  mixed.add(value);
  return false;
}

function isPlainObject(value: object, depth: number, mixed: Set<object>): boolean {
  if (Array.isArray(value)) return value.every((element) => isPlain(element, depth + 1, mixed));
  if (value instanceof Date && Number.isNaN(value.getTime())) throw new RangeError("a Date is invalid");
  if (isScalar(value)) return true;
  if (value instanceof Packed || hasToJson(value) || !isRecord(value)) return false;
  return Object.keys(value).every((key) => isPlain(key, depth, mixed) && isPlain(value[key], depth + 1, mixed));
}

function write(value: unknown, parts: Uint8Array[], depth: number, mixed: Set<object>): void {
  if (isPlain(value, depth, mixed)) {
    parts.push(plain.encode(value));
  } else if (typeof value !== "object") {
    parts.push(typeof value === "bigint" ? packBigInt(value) : floats.encode(value));
  } else if (value instanceof Packed) {
    parts.push(value.bytes);
  } else if (Array.isArray(value) || value instanceof Set) {
    parts.push(header("list", Array.isArray(value) ? value.length : value.size));
    for (const element of value) write(element, parts, depth + 1, mixed);
  } else if (hasToJson(value!)) {
    write(value.toJSON(), parts, depth + 1, mixed);
  } else {
    const entries = entriesOf(value!);
    parts.push(header("map", entries.length));
    for (const entry of entries) for (const half of entry) write(half, parts, depth + 1, mixed);
  }
}

export function pack(value: unknown): Uint8Array {
  const parts: Uint8Array[] = [];
  write(value, parts, 0, new Set());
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

// The library puts every map in an object, and takes only text as a key, though not these. Any other key goes in under
// a stand-in, which begins with half a surrogate pair, as no text that was UTF-8 can.
const REFUSED_KEYS = ["__proto__", "constructor", "prototype"];
const oddKeys = new Map<string, unknown>();

function standIn(key: unknown): string {
  const name = `\ud800${oddKeys.size}`;
  oddKeys.set(name, key);
  return name;
}

function readKey(bytes: Uint8Array, start: number, length: number): string {
  const key = Buffer.from(bytes.buffer, bytes.byteOffset + start, length).toString();
  return REFUSED_KEYS.includes(key) ? standIn(key) : key;
}

function readExtension(data: Uint8Array, type: number): Date | ExtData {
  const date = type === TIMESTAMP && [4, 8, 12].includes(data.length) ? decodeTimestampExtension(data) : undefined;
  const exact = date && Buffer.compare(encodeTimestampExtension(date) ?? Buffer.of(), data) === 0;
  return exact ? date : new ExtData(type, data);
}

const reading = {
  useBigInt64: true,
  mapKeyConverter: (key: unknown) => (typeof key === "string" ? key : standIn(key)),
  extensionCodec: { tryToEncode: () => null, decode: readExtension },
};
const decoder = new Decoder(reading);

// The library also drops a byte order mark that begins a long text. Bytes that may hold one, or a key that it refuses,
// are read with care: without its cache of keys, and a second time with each text left as bytes.
const MISREAD = [...REFUSED_KEYS, "\ufeff"].map((text) => Buffer.from(text));
const careful = { ...reading, keyDecoder: { canBeCached: () => true, decode: readKey } };

function decodeWithCare(bytes: Buffer): unknown {
  return withTextsOf(new Decoder({ ...careful, rawStrings: true }).decode(bytes), new Decoder(careful).decode(bytes));
}

function withTextsOf(raw: unknown, value: unknown): unknown {
  if (isScalar(value)) return typeof value === "string" ? (raw as Buffer).toString() : value;
  const [from, to] = [raw as Fields, value as Fields];
  const rawKeys = Object.keys(from); // The two have different stand-ins, in the same order.
  for (const [place, key] of Object.keys(to).entries()) to[key] = withTextsOf(from[rawKeys[place]!], to[key]);
  return to;
}

function revive(value: unknown): unknown {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  if (isScalar(value)) return value;
  if (Array.isArray(value)) return value.map(revive);

  const fields = value as Fields;
  const keys = Object.keys(fields);
  for (const key of keys) {
    const field = fields[key];
    if (typeof field === "object" || typeof field === "bigint") fields[key] = revive(field);
  }
  if (oddKeys.size === 0 || !keys.some((key) => oddKeys.has(key))) return fields;
  const entries = keys.map((key) => [oddKeys.has(key) ? revive(oddKeys.get(key)) : key, fields[key]] as const);
  return entries.every(([key]) => typeof key === "string") ? Object.fromEntries(entries) : new Map(entries);
}

/** Every sound msgpack value has a form, so no saga's data can spoil the frame that it shares with others. */
export function unpack(bytes: Uint8Array): unknown {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  try {
    return revive(MISREAD.some((part) => buffer.includes(part)) ? decodeWithCare(buffer) : decoder.decode(buffer));
  } finally {
    oddKeys.clear();
  }
}
