// Transactions on the user's own connections. The drivers are known only by their shapes, so none is a dependency.
import { statement } from "./statements.js";

const TURN_PATIENCE = 10_000;
const ENDED = "a handler may not begin, commit or roll back its transaction";
const NESTED = "the barrier's connection is inside another transaction";

export type Row = Record<string, unknown>;

export interface Database<Connection> {
  readonly dialect: "sqlite" | "postgres";
  /** Commits, unless `work` throws. */
  transact<T>(work: (sql: Connection) => T | Promise<T>): Promise<T>;
  /** Gives how many rows changed. Values are bound to `$1`, `$2` and so on. */
  execute(sql: Connection, text: string, values: unknown[]): number | Promise<number>;
  first(sql: Connection, text: string, values: unknown[]): Row | undefined | Promise<Row | undefined>;
}

/** Lends one connection to one borrower at a time. A wait has a limit, or a nested transaction would never end. */
class Turns {
  readonly #waiting = new Set<() => void>();
  #taken = false;

  async take<T>(work: () => Promise<T>): Promise<T> {
    if (this.#taken) await this.#wait();
    this.#taken = true;
    try {
      return await work();
    } finally {
      const [next] = this.#waiting;
      if (next) setImmediate(next); // Not at once: a blocking driver would keep outcomes from being sent.
      else this.#taken = false;
      if (next) this.#waiting.delete(next);
    }
  }

  #wait(): Promise<void> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        if (this.#waiting.delete(proceed)) reject(new Error("the barrier's connection has been busy for 10s"));
      }, TURN_PATIENCE);
      const proceed = () => {
        clearTimeout(timer);
        resolve();
      };
      this.#waiting.add(proceed);
    });
  }
}

interface SqliteStatement {
  run(...values: never[]): { changes: number | bigint };
  get(...values: never[]): unknown;
}

/** A database of better-sqlite3, libsql or node:sqlite. */
export interface SqliteConnection {
  exec(text: string): unknown;
  prepare(text: string): SqliteStatement;
  readonly inTransaction?: boolean;
  readonly isTransaction?: boolean;
}

/** Handlers take turns on the connection. */
export function sqlite<Connection extends SqliteConnection>(connection: Connection): Database<Connection> {
  const turns = new Turns();
  const prepared = new Map<string, { statement: SqliteStatement; places: number[] }>();
  const inTransaction = () => connection.inTransaction ?? connection.isTransaction;

  function bind(text: string, values: unknown[]): [SqliteStatement, never[]] {
    if (inTransaction() === false) throw new Error(ENDED);
    let entry = prepared.get(text);
    if (!entry) {
      const places = [...text.matchAll(/\$(\d)/g)].map((match) => Number(match[1]) - 1);
      prepared.set(text, (entry = { statement: connection.prepare(text.replace(/\$\d/g, "?")), places }));
    }
    return [entry.statement, entry.places.map((place) => values[place] as never)];
  }

  return {
    dialect: "sqlite",
    transact: (work) =>
      turns.take(async () => {
        if (inTransaction()) throw new Error(NESTED);
        connection.exec("BEGIN IMMEDIATE");
        try {
          const result = await work(connection);
          connection.exec("COMMIT");
          return result;
        } catch (fault) {
          if (inTransaction() !== false) connection.exec("ROLLBACK");
          throw fault;
        }
      }),
    execute(_, text, values) {
      const [statement, bound] = bind(text, values);
      return Number(statement.run(...bound).changes);
    },
    first(_, text, values) {
      const [statement, bound] = bind(text, values);
      return statement.get(...bound) as Row | undefined;
    },
  };
}

/** A client of pg. */
export interface PostgresConnection {
  query(text: string, values?: unknown[]): Promise<{ rowCount: number | null; rows: Row[] }>;
  getTransactionStatus?(): string | null;
}

export interface PooledConnection extends PostgresConnection {
  release(destroy?: boolean): void;
  on(event: "error", listener: () => void): unknown;
  off(event: "error", listener: () => void): unknown;
}

/** A pool of pg. The second form of `connect` is here only so that TypeScript infers from the first. */
export interface PostgresPool<Connection> {
  readonly totalCount: number;
  connect(): Promise<Connection>;
  connect(callback: never): void;
}

const isOpen = (sql: PostgresConnection) => ["T", "E"].includes(sql.getTransactionStatus?.() ?? "");

async function transactOn<C extends PostgresConnection, T>(sql: C, work: (sql: C) => T | Promise<T>): Promise<T> {
  if (isOpen(sql)) throw new Error(NESTED);
  try {
    await sql.query(`BEGIN; ${statement("arm", "postgres")}`);
    const result = await work(sql);
    await sql.query(`${statement("disarm", "postgres")}; COMMIT`);
    return result;
  } catch (fault) {
    await sql.query("ROLLBACK").catch(() => {}); // If the connection is gone, the first fault says more.
    throw fault;
  }
}

async function borrow<C extends PooledConnection, T>(pool: PostgresPool<C>, work: (sql: C) => Promise<T>): Promise<T> {
  const sql = await pool.connect();
  // The next query reports a lost connection. With no listener, pg would end the process.
  const ignore = () => {};
  sql.on("error", ignore);
  try {
    return await work(sql);
  } finally {
    sql.off("error", ignore);
    sql.release(isOpen(sql)); // One that could not be rolled back is not lent again.
  }
}

/** A pool, or one connected client on which handlers take turns. */
export function postgres<Connection extends PooledConnection>(pool: PostgresPool<Connection>): Database<Connection>;
export function postgres<Connection extends PostgresConnection>(client: Connection): Database<Connection>;
export function postgres(source: PostgresPool<PooledConnection> | PostgresConnection): Database<PostgresConnection> {
  const turns = new Turns();
  const query = (sql: PostgresConnection, text: string, values: unknown[]) => {
    if (sql.getTransactionStatus?.() === "I") throw new Error(ENDED);
    return sql.query(text, values);
  };
  return {
    dialect: "postgres",
    transact: (work) =>
      "totalCount" in source
        ? borrow(source, (sql) => transactOn(sql, work))
        : turns.take(() => transactOn(source, work)),
    execute: async (sql, text, values) => (await query(sql, text, values)).rowCount ?? 0,
    first: async (sql, text, values) => (await query(sql, text, values)).rows[0],
  };
}
