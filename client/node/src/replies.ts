// What the orchestrator says of sagas. docs/protocol.md explains each field.
export type State = "running" | "compensating" | "completed" | "compensated" | "stuck";

export interface Cause {
  code: string;
  message: string;
  step?: string;
}

export interface Problem {
  group: string;
  kind: "stuck" | "retrying" | "blocked";
  code: string;
  phase: string;
  handler: string;
  step?: string;
  index?: number;
}

export interface Summary<Output = unknown> {
  id: string;
  saga: string;
  version: number;
  state: State;
  startedAt: number;
  updatedAt: number;
  output?: Output;
  progress?: string;
  trouble?: string;
  problem?: Problem;
  cause?: Cause;
  existing?: boolean;
}

export interface Step {
  name: string;
  state: string;
  attempts: number;
  in_effect?: "certainly" | "perhaps";
  items?: { total: number; finished: number };
}

export interface HistoryEvent {
  at: number;
  event: string;
  [field: string]: unknown;
}

export interface Status<Output = unknown> extends Summary<Output> {
  input: unknown;
  meta?: Record<string, string>;
  lock?: { name: string; holder?: string };
  steps: Step[];
  history?: HistoryEvent[];
}

export interface Page {
  sagas: Summary[];
  cursor?: string;
}

/** One of the protocol's views for operators, with its fields spelled as they are there. */
export type View = Record<string, unknown>;

export const isFinal = ({ state }: Summary): boolean => state === "completed" || state === "compensated";

/** Final, or stuck until an operator acts. */
export const isSettled = (summary: Summary): boolean => isFinal(summary) || summary.state === "stuck";

export function summaryIn<T extends Summary = Summary>(message: Record<string, unknown>): T {
  const { ok, op, ref, started_at: startedAt, updated_at: updatedAt, ...fields } = message;
  return Object.assign(fields, { startedAt, updatedAt }) as unknown as T;
}
