// The handlers of transfer.yaml. The barrier runs each at most once for a key, in the transaction that it is given.
import { DatabaseSync } from "node:sqlite";
import { Barrier, Worker, failed, ok, sqlite } from "skald";

const connection = new DatabaseSync(process.env.BANK_DATABASE ?? "bank.db", { timeout: 10_000 });
connection.exec(`
  PRAGMA journal_mode = WAL;
  CREATE TABLE IF NOT EXISTS entries (saga TEXT NOT NULL, account TEXT NOT NULL, cents INTEGER NOT NULL);
  INSERT INTO entries SELECT 'opening', 'alice', 100000 WHERE NOT EXISTS (SELECT * FROM entries);
`);
const bank = new Barrier(sqlite(connection));

function total(sql, where, ...values) {
  return sql.prepare(`SELECT coalesce(sum(cents), 0) AS cents FROM entries WHERE ${where}`).get(...values).cents;
}

function book(command, sql, cents) {
  sql.prepare("INSERT INTO entries VALUES (?, ?, ?)").run(command.id, command.input.account, cents);
  return ok();
}

function debit(command, sql) {
  const { account, cents } = command.input;
  const covered = cents > 0 && cents <= total(sql, "account = ?", account);
  return covered ? book(command, sql, -cents) : failed("the amount must be positive, and within the balance");
}

// The barrier runs this only if `debit` took effect.
function refund(command, sql) {
  return book(command, sql, command.input.cents);
}

function credit(command, sql) {
  const { account, cents } = command.input;
  return account === "closed" ? failed("the account is closed") : book(command, sql, cents);
}

// The drill calls this after each path: a completed saga has moved the amount once, and any other has moved nothing.
function check({ id, state, input }, sql) {
  const due = state === "completed" ? input.cents : 0;
  const [from, to] = [input.from, input.to].map((account) => total(sql, "saga = ? AND account = ?", id, account));
  if (from === -due && to === due) return ok();
  return failed(`${due} should have moved, but the accounts changed by ${from} and ${to}`);
}

await new Worker()
  .handle("bank.debit", bank.guard(debit))
  .handle("bank.refund", bank.guard(refund))
  .handle("bank.credit", bank.guard(credit))
  .handle("bank.check", (command) => bank.transact((sql) => check(command.input, sql)))
  .run();
