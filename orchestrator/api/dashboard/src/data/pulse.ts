// Turns the running totals of `stats` into rates and percentiles over the last minutes.
import * as api from "./api";
import type { Handler, Histogram, SagaState, Stats } from "./protocol";

const pulseSpanMs = 5 * 60_000;
const smoothingMs = 5000;
const longestGapMs = 15_000;

type Buckets = Histogram["buckets"];

interface Sample extends Record<SagaState | "started" | "faults" | "queued" | "at" | "epoch", number> {
  duration: Buckets;
  latency: Buckets;
}

export interface Pulse {
  stats: Stats;
  samples: Sample[];
}

export const sum = <T>(rows: T[], of: (row: T) => number) => rows.reduce((total, row) => total + of(row), 0);
export const total = (stats: Stats, key: SagaState | "started") => sum(stats.sagas, (row) => row[key]);
export const faultsOf = ({ attempts }: Handler) => attempts.error + attempts.timeout + attempts.lost;

const merged = (all: Histogram[]): Buckets =>
  all[0]?.buckets.map(([bound], at) => [bound, sum(all, ({ buckets }) => buckets[at]![1])]) ?? [];

/** Interpolated within its bucket, as Prometheus does. */
export function percentile(buckets: Buckets, share: number): number | null {
  let rank = share * sum(buckets, ([, count]) => count);
  let lower = 0;
  for (const [bound, count] of buckets) {
    const upper = bound ?? lower;
    if (count > 0 && rank <= count) return lower + ((upper - lower) * rank) / count;
    [rank, lower] = [rank - count, upper];
  }
  return null;
}

function sampleOf(stats: Stats): Sample {
  return {
    at: stats.at,
    epoch: stats.epoch,
    started: total(stats, "started"),
    running: total(stats, "running"),
    compensating: total(stats, "compensating"),
    stuck: total(stats, "stuck"),
    completed: total(stats, "completed"),
    compensated: total(stats, "compensated"),
    faults: sum(stats.handlers, faultsOf),
    queued: sum(stats.handlers, (handler) => handler.queued),
    duration: merged(stats.sagas.map((row) => row.duration)),
    latency: merged(stats.handlers.map((handler) => handler.latency)),
  };
}

export async function takePulse(previous?: Pulse): Promise<Pulse> {
  const stats = await api.stats();
  const kept = previous?.samples.filter(({ at }) => at < stats.at && at > stats.at - pulseSpanMs) ?? [];
  return { stats, samples: [...kept, sampleOf(stats)] };
}

/** A figure for the time between two samples. */
export type Measure = (now: Sample, before: Sample) => number | null;

export const level =
  (key: "running" | "compensating" | "stuck" | "queued"): Measure =>
  (now) =>
    now[key];

export const rate =
  (key: "started" | "completed" | "compensated" | "faults"): Measure =>
  (now, before) =>
    (Math.max(0, now[key] - before[key]) * 1000) / (now.at - before.at);

export const recentPercentile =
  (key: "duration" | "latency", share: number): Measure =>
  (now, before) =>
    percentile(
      now[key].map(([bound, count], at) => [bound, Math.max(0, count - (before[key][at]?.[1] ?? 0))]),
      share,
    );

/** It has a gap where the tab was hidden, and at a takeover, when totals begin again at zero. */
export function seriesOf({ samples }: Pulse, measure: Measure): (number | null)[] {
  let from = 0;
  return samples.map((now, at) => {
    const last = samples[at - 1];
    if (last?.epoch !== now.epoch || now.at - last.at > longestGapMs) from = at;
    while (from < at - 1 && now.at - samples[from]!.at > smoothingMs) from++;
    return from === at ? null : measure(now, samples[from]!);
  });
}
