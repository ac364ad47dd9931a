// Makes repeats harmless, and so too a compensation without its action and an action after its compensation.
import { setTimeout as sleep } from "node:timers/promises";

import type { Command, Handler } from "./command.js";
import type { Database } from "./databases.js";
import type { Outcome } from "./outcome.js";
import { Table } from "./rules.js";

export type Guarded<Connection, Input = unknown, Result = unknown> = (
  command: Command<Input, Result>,
  sql: Connection,
) => Outcome | Promise<Outcome>;

/** Carries an `error` out of its transaction and rolls that back, so that the next attempt starts afresh. */
class Undo extends Error {
  constructor(readonly outcome: Outcome) {
    super();
  }
}

/** Keeps a row for each key, in the handler's own transaction. Handlers get the connection that it is on. */
export class Barrier<Connection> {
  readonly #database: Database<Connection>;
  #created = false;

  constructor(database: Database<Connection>) {
    this.#database = database;
  }

  guard<Input = unknown, Result = unknown>(handler: Guarded<Connection, Input, Result>): Handler<Input, Result> {
    return (command) => this.run(command, handler);
  }

  /** `guard`, for a handler that has work to do outside its transaction. */
  run<Input, Result>(command: Command<Input, Result>, handler: Guarded<Connection, Input, Result>): Promise<Outcome> {
    return this.#decide((table, sql) => table.decide(command, (told) => handler(told as typeof command, sql)));
  }

  /** Records the real answer to a `pending`, once. Gives the answer that stands. */
  settle(key: string, work: (sql: Connection) => Outcome | Promise<Outcome>): Promise<Outcome> {
    return this.#decide((table, sql) => table.settle(key, () => work(sql)));
  }

  /** A plain transaction, which takes its turn with the handlers'. */
  transact<T>(work: (sql: Connection) => T | Promise<T>): Promise<T> {
    return this.#database.transact(work);
  }

  /** Deletes the rows last written before that time, unless they are pending. Gives how many. */
  async prune(before: Date): Promise<number> {
    let pruned = 0;
    for (let key: string | null = "", count; key !== null; pruned += count) {
      const after: string = key;
      [key, count] = await this.#withTable((table) => table.pruneSlice(after, before));
      await sleep(1); // SQLite's lock has no queue, so handlers need a gap to get it.
    }
    return pruned;
  }

  async #decide(rules: (table: Table<Connection>, sql: Connection) => Promise<Outcome>): Promise<Outcome> {
    try {
      return await this.#withTable(async (table, sql) => {
        const outcome = await rules(table, sql);
        if (outcome.status === "error") throw new Undo(outcome);
        return outcome;
      });
    } catch (fault) {
      if (fault instanceof Undo) return fault.outcome;
      throw fault;
    }
  }

  async #withTable<T>(work: (table: Table<Connection>, sql: Connection) => Promise<T>): Promise<T> {
    if (!this.#created) await this.transact((sql) => new Table(this.#database, sql).create());
    this.#created = true;
    return this.transact((sql) => work(new Table(this.#database, sql), sql));
  }
}
