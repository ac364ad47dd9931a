"""The handlers of transfer.yaml. The barrier runs each at most once for a key, in the transaction that it is given."""
import os
import sqlite3

import skald

connection = sqlite3.connect(os.environ.get("BANK_DATABASE", "bank.db"), check_same_thread=False)
connection.executescript("""
    PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS entries (saga TEXT NOT NULL, account TEXT NOT NULL, cents INTEGER NOT NULL);
    INSERT INTO entries SELECT 'opening', 'alice', 100000 WHERE NOT EXISTS (SELECT * FROM entries);
""")
bank = skald.Barrier(skald.sqlite(connection))


def total(sql: sqlite3.Connection, where: str, *values: str) -> int:
    return int(sql.execute(f"SELECT coalesce(sum(cents), 0) FROM entries WHERE {where}", values).fetchone()[0])


def book(command: skald.Command, sql: sqlite3.Connection, cents: int) -> skald.Outcome:
    sql.execute("INSERT INTO entries VALUES (?, ?, ?)", (command.id, command.input["account"], cents))
    return skald.ok()


def debit(command: skald.Command, sql: sqlite3.Connection) -> skald.Outcome:
    cents = command.input["cents"]
    if not 0 < cents <= total(sql, "account = ?", command.input["account"]):
        return skald.failed("the amount must be positive, and within the balance")
    return book(command, sql, -cents)


def refund(command: skald.Command, sql: sqlite3.Connection) -> skald.Outcome:
    """The barrier runs this only if `debit` took effect."""
    return book(command, sql, command.input["cents"])


def credit(command: skald.Command, sql: sqlite3.Connection) -> skald.Outcome:
    if command.input["account"] == "closed":
        return skald.failed("the account is closed")
    return book(command, sql, command.input["cents"])


def check(command: skald.Command) -> skald.Outcome:
    """The drill calls this after each path: a completed saga has moved the amount once, and any other nothing."""
    saga = command.input
    due = saga["input"]["cents"] if saga["state"] == "completed" else 0
    with bank.transaction() as sql:
        changes = [total(sql, "saga = ? AND account = ?", saga["id"], saga["input"][side]) for side in ("from", "to")]
    if changes == [-due, due]:
        return skald.ok()
    return skald.failed(f"{due} should have moved, but the accounts changed by {changes[0]} and {changes[1]}")


worker = skald.Worker()
worker.handle("bank.debit", bank.guard(debit))
worker.handle("bank.refund", bank.guard(refund))
worker.handle("bank.credit", bank.guard(credit))
worker.handle("bank.check", check)
worker.run()
