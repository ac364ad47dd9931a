// The barrier's rules, as docs/barrier.md gives them. They know no database: the statements are in barrier.sql.
import type { Command, Handler } from "./command.js";
import type { Database } from "./databases.js";
import { Outcome, checked, error, failed, ok, pending } from "./outcome.js";
import { statement } from "./statements.js";

const FORMAT = 1;
const BLOCKED = failed("its compensation came first");
const ROW_LOST = error(
  "the action took effect, but skald_barrier has no row for it: it was pruned, or is in another database",
);

// PostgreSQL's text holds no zero byte.
const messageOf = ({ message }: Outcome) => message?.replaceAll("\0", " ") || null;

/** skald_barrier, as one transaction sees it. */
export class Table<Connection> {
  readonly #database: Database<Connection>;
  readonly #sql: Connection;

  constructor(database: Database<Connection>, sql: Connection) {
    this.#database = database;
    this.#sql = sql;
  }

  async create(): Promise<void> {
    await this.#execute("create");
  }

  async decide(command: Command, work: Handler): Promise<Outcome> {
    const first = await this.#claim(command.key, pending());
    // A saga acts on an action's refusal. Any other only waits for an operator to mend its cause and retry.
    const newTry = first?.status === "failed" && command.phase !== "action";
    if (first && !newTry) return first;
    const undoes = command.phase === "compensation";
    const outcome = await (undoes ? this.#compensate(command, work, newTry) : this.#perform(command, work));
    return this.#record(command.key, outcome);
  }

  async settle(key: string, work: () => Outcome | Promise<Outcome>): Promise<Outcome> {
    const standing = await this.#recall(key);
    return standing.status === "pending" ? this.#record(key, checked(await work())) : standing;
  }

  /** The slice's last key, or null at the end, and how many rows went. */
  async pruneSlice(after: string, before: Date): Promise<[string | null, number]> {
    const last = (await this.#first("slice", after))?.last_key as string | null;
    return [last, last === null ? 0 : await this.#execute("prune", after, last, before.getTime())];
  }

  async #perform(command: Command, work: Handler): Promise<Outcome> {
    await this.#execute("mark");
    const outcome = checked(await work(command));
    if (outcome.status === "failed") await this.#execute("undo");
    return outcome;
  }

  async #compensate(command: Command, work: Handler, newTry: boolean): Promise<Outcome> {
    const actionKey = command.actionKey ?? "";
    const action = await this.#claim(actionKey, BLOCKED);
    if (!action) return command.result === undefined || command.result === null ? ok() : ROW_LOST;
    if (action.status === "failed" && !newTry) return ok();

    // The orchestrator has no `result` if the action's answer was lost, but the barrier has.
    const outcome = await this.#perform(action.packed ? command.withResult(action.output) : command, work);
    const undone = outcome.status === "ok" || outcome.status === "pending";
    if (action.status === "pending" && undone) await this.#record(actionKey, BLOCKED);
    return outcome;
  }

  /** Writes `outcome` under `key`, unless one stands there already: that one is returned. */
  async #claim(key: string, outcome: Outcome): Promise<Outcome | undefined> {
    if (!key) throw new Error("the barrier needs a key, and a compensation's action_key");
    const changed = await this.#execute("claim", key, outcome.status, messageOf(outcome), Date.now());
    return changed > 0 ? undefined : this.#recall(key);
  }

  async #recall(key: string): Promise<Outcome> {
    const row = await this.#first("recall", key);
    if (!row) throw new Error(`skald_barrier has no row for the key ${JSON.stringify(key)}`);
    if (Number(row.format) !== FORMAT) {
      throw new Error(`skald_barrier has a row of format ${Number(row.format)}; this program knows only ${FORMAT}`);
    }
    const packed = row.output ? Buffer.from(row.output as Uint8Array) : undefined;
    return new Outcome(row.status as Outcome["status"], packed, (row.message as string | null) ?? undefined);
  }

  async #record(key: string, outcome: Outcome): Promise<Outcome> {
    if (outcome.status === "error") return outcome;
    await this.#execute("record", outcome.status, outcome.packed ?? null, messageOf(outcome), Date.now(), key);
    return outcome;
  }

  async #execute(name: string, ...values: unknown[]) {
    return this.#database.execute(this.#sql, statement(name, this.#database.dialect), values);
  }

  async #first(name: string, ...values: unknown[]) {
    return this.#database.first(this.#sql, statement(name, this.#database.dialect), values);
  }
}
