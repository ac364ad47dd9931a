// The replies of docs/protocol.md, as the HTTP API gives them. Times are Unix milliseconds.

/** A payload, kept as the JSON text that carried it: see json.ts. */
export type Json = string & { readonly json: unique symbol };

export const sagaStates = ["running", "compensating", "stuck", "completed", "compensated"] as const;
export type SagaState = (typeof sagaStates)[number];
export type Phase = "action" | "compensation" | "notify";

export interface Problem {
  group: string;
  kind: "stuck" | "retrying" | "blocked";
  code: string;
  phase: Phase;
  handler: string;
  step?: string;
  index?: number;
}

export interface Summary {
  id: string;
  saga: string;
  version: number;
  state: SagaState;
  started_at: number;
  updated_at: number;
  progress?: string;
  trouble?: string;
  problem?: Problem;
  cause?: { code: string; message: string; step?: string };
}

export const isFinal = ({ state }: Pick<Summary, "state">) => state === "completed" || state === "compensated";

export interface Page {
  sagas: Summary[];
  cursor?: string;
}

export interface StepStatus {
  name: string;
  state: string;
  attempts: number;
  in_effect?: "certainly" | "perhaps";
  items?: { total: number; finished: number };
}

export interface SagaEvent {
  at: number;
  event: string;
  step?: string;
  index?: number;
  phase?: Phase;
  attempt?: number;
  code?: string;
  message?: string;
  due?: number;
  name?: string;
  status?: string;
  state?: string;
  output?: Json;
}

export interface Status extends Summary {
  input?: Json;
  output?: Json;
  meta?: Json;
  lock?: { name: string; holder?: string };
  steps: StepStatus[];
  history?: SagaEvent[];
}

export interface Group extends Problem {
  count: number;
  saga: string;
  id: string;
  started_at: number;
  message: string;
}

export interface Step {
  name: string;
  after: string[];
  pivot: boolean;
  read_only: boolean;
  optional: boolean;
  action?: string;
  compensation?: string;
  signal?: string;
  sleep?: string;
  label?: string;
  when?: string;
  require?: string;
  each?: string;
}

export interface Definition {
  saga: string;
  version: number;
  latest: number;
  source: string;
  steps: Step[];
}

export interface DefinitionSummary {
  saga: string;
  version: number;
  steps: number;
  handlers: string[];
}

export interface Histogram {
  sum_ms: number;
  buckets: [bound: number | null, count: number][];
}

export interface Handler {
  handler: string;
  workers: number;
  queued: number;
  holding: number;
  sent: number;
  retries: number;
  attempts: Record<"ok" | "failed" | "error" | "pending" | "timeout" | "lost", number>;
  latency: Histogram;
  concurrency?: number;
  rate?: string;
  breaker?: "closed" | "open" | "half_open";
}

/** One connection, so a worker is there once for each orchestrator. */
export interface Worker {
  name?: string;
  orchestrator: string;
  since: number;
  capacity: number;
  holding: number;
  handlers: string[];
}

export interface Stats {
  at: number;
  epoch: number;
  oldest?: { id: string; started_at: number };
  memory: { used: number; limit: number };
  sagas: (Record<SagaState | "started", number> & { saga: string; duration: Histogram })[];
  handlers: Handler[];
  workers: Worker[];
  partitions: { partition: number; orchestrator: string; epoch: number; sagas: number }[];
  locks: { name: string; holder: string; waiting: number }[];
  locks_held: number;
}

export interface Health {
  serving: boolean;
  release: string;
  endpoint: string;
  partitions: number;
  orchestrators: { endpoint: string; since: number; leaving: boolean; partitions: number[] }[];
  started_at: number;
  namespace: string;
  durability: string;
  retention_ms: number;
  redis: {
    name: string;
    commits: Histogram;
    trouble?: string;
    version?: string;
    used_memory?: number;
    maxmemory?: number;
    replicas?: number;
  };
}

export interface Refusal {
  code: string;
  message: string;
}

export type Reply<T> = ({ ok: true } & T) | { ok: false; error: Refusal };
