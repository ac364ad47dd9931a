-- The barrier's SQL, for every language and database. docs/barrier.md gives the order in which it is run.
-- A statement follows a line "-- name: NAME", or "-- name: NAME DIALECT" if it is for one database only.
-- Parameters first appear in the order of their numbers, so a driver may bind them by position.

-- name: create sqlite
CREATE TABLE IF NOT EXISTS skald_barrier (
  key        TEXT PRIMARY KEY NOT NULL,
  format     INTEGER NOT NULL,
  status     TEXT NOT NULL CHECK (status IN ('ok', 'failed', 'pending')),
  output     BLOB,
  message    TEXT,
  written_at INTEGER NOT NULL
) WITHOUT ROWID;

-- name: claim
-- Changes no row if the key is taken. Where writers run side by side, it first waits for the key's holder to end.
INSERT INTO skald_barrier (key, format, status, message, written_at) VALUES ($1, 1, $2, $3, $4)
ON CONFLICT (key) DO NOTHING;

-- name: recall sqlite
SELECT format, status, output, message FROM skald_barrier WHERE key = $1;

-- name: record
UPDATE skald_barrier SET status = $1, output = $2, message = $3, written_at = $4 WHERE key = $5;

-- name: mark
SAVEPOINT skald_handler;

-- name: undo
ROLLBACK TO SAVEPOINT skald_handler;
