// Numbers, times and codes, as people read them.
import type { Problem, Summary } from "../data/protocol";
import type { Call } from "../data/repair";

const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const count = (value: number) => whole.format(value);
export const figure = (value: number) => short.format(value);
export const counted = (value: number, noun: string) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const words = (code: string) => code.replaceAll("_", " ");

export function duration(ms: number): string {
  if (ms < 999.5) return `${figure(ms)} ms`;
  if (ms < 59_950) return `${figure(ms / 1000)} s`;
  const seconds = Math.round(ms / 1000);
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  const pair = (large: string, small: number, unit: string) => (small ? `${large} ${small} ${unit}` : large);
  if (hours === 0) return pair(`${minutes} min`, seconds % 60, "s");
  return hours < 48 ? pair(`${hours} h`, minutes % 60, "min") : pair(`${Math.floor(hours / 24)} d`, hours % 24, "h");
}

export function relative(at: number): string {
  const seconds = Math.trunc((Date.now() - at) / 1000);
  if (seconds === 0) return "just now";
  return seconds > 0 ? `${duration(seconds * 1000)} ago` : `in ${duration(-seconds * 1000)}`;
}

export const instant = (at: number) => new Date(at).toISOString().replace("T", " ").replace("Z", " UTC");

export function bytes(size: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(size, 1)) / 10));
  return `${Number((size / 1024 ** power).toPrecision(3))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** Spells out the characters that could hide or reorder text, so that two ids that differ also look different. */
export const visible = (text: string) =>
  text.replace(/(?![\n\t\u200d])[\p{Cc}\p{Cf}\u2028\u2029]/gu, (hidden) =>
    hidden
      .split("")
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
      .join(""),
  );

export const stepName = ({ step, index }: { step?: string; index?: number }) =>
  index === undefined ? (step ?? "") : `${step}[${index}]`;

export const callName = (call: Call) =>
  call.phase === "notify" ? "the notification" : `the ${call.phase} of ${stepName(call)}`;

/** The one line that best says how a saga is doing. */
export const noteOn = ({ state, cause, trouble, progress }: Summary) =>
  state === "stuck" ? cause?.message : (trouble ?? cause?.message ?? progress);

const explanations: Record<string, [happened: string, advice: string]> = {
  "stuck/failed": ["failed", "Put the cause right and retry, or do the work by hand and resolve."],
  "stuck/attempts_exhausted": ["ran out of attempts", "Retry once the participant is well, or resolve by hand."],
  "stuck/timeout": ["got no signal in time", "Send the signal, retry to wait again, or resolve."],
  "stuck/expression": ["has an expression that fails", "A retry would fail the same way, so resolve it."],
  "stuck/too_large": ["passed a size limit", "Resolve it with a smaller output."],
  "stuck/contradiction": [
    "succeeded after it had failed",
    "Undo the pivot by hand, then resolve to finish the rollback.",
  ],
  "retrying/error": ["keeps erring", "Skald goes on trying. Retry skips the backoff."],
  "retrying/timeout": ["keeps timing out", "Skald goes on trying. See whether the participant is slow or hung."],
  "retrying/lost": ["lost its worker", "Skald goes on trying. See whether this call crashes the worker."],
  "blocked/no_worker": ["has no worker", "Start a worker that offers the handler. Waiting spends no attempts."],
  "blocked/breaker_open": ["waits at an open breaker", "It goes on by itself once a trial command succeeds."],
};

export const capitalised = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

export function explain(problem: Problem): { headline: string; advice: string } {
  const [happened, advice] = explanations[`${problem.kind}/${problem.code}`] ?? [`stopped: ${words(problem.code)}`, ""];
  return { headline: `${callName(problem)} ${happened}`, advice };
}
