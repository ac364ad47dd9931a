export { ExtData } from "@msgpack/msgpack";

export { Barrier, type Guarded } from "./barrier.js";
export { Client, type ClientOptions, type ListOptions, type StartOptions, type StatusOptions, type Wait } from "./client.js";
export type { Command, Handler, Later } from "./command.js";
export { type Database, postgres, sqlite } from "./databases.js";
export { SkaldError } from "./errors.js";
export type { Logger } from "./line.js";
export { type Outcome, error, failed, ok, pending } from "./outcome.js";
export type { Cause, HistoryEvent, Page, State, Status, Step, Summary } from "./replies.js";
export type { Subscription } from "./subscription.js";
export { Worker, type WorkerOptions } from "./worker.js";
