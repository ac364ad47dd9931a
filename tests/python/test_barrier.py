"""One behaviour for the Python and Node barriers on each kind of connection, and rows that they share with C++."""
import sqlite3
import tempfile
import time
from contextlib import closing
from itertools import permutations
from pathlib import Path
from uuid import uuid4

import psycopg
import pytest

import skald
from support import PROBES, Programs, StandIn, cpp_worker

BLOCKED = ("failed", "its compensation came first")
KINDS = [(probe, kind) for probe in PROBES for kind in ("sqlite", "pool", "connection")
         if (probe, kind) != ("asyncio", "sqlite")]


class Participant:
    def __init__(self, stand_in, database, probe, kind):
        self.stand_in = stand_in
        self.database = database
        self.probe = probe
        self.kind = kind
        self.key = None

    def tell(self, phase, handler="guarded", key=None, result=None, **input):
        key = key or self.key
        fields = {"key": f"{key}-{phase}", "phase": phase, "action_key": f"{key}-action", "result": result}
        return self.stand_in.tell(handler, {"effect": f"{key} {phase if handler == 'guarded' else handler}", **input},
                                  **fields)

    def ask(self, phase, **input):
        return self.stand_in.answer_to(self.tell(phase, **input))

    def effects(self, key=None):
        rows = self.database.execute(f"SELECT name FROM effects WHERE name LIKE '{key or self.key} %' ORDER BY 1")
        return [name.split()[1] for name, in rows.fetchall()]


@pytest.fixture(scope="module", params=KINDS, ids="-".join)
def running(request, postgres_url):
    probe, kind = request.param
    with tempfile.TemporaryDirectory() as folder, StandIn(Path(folder)) as stand_in, Programs() as programs:
        address = f"{folder}/test.db" if kind == "sqlite" else postgres_url
        database = (sqlite3.connect(address, isolation_level=None) if kind == "sqlite" else
                    psycopg.connect(address, autocommit=True))
        with closing(database):
            database.execute("PRAGMA journal_mode = WAL" if kind == "sqlite" else "DROP TABLE IF EXISTS skald_barrier")
            database.execute("CREATE TABLE IF NOT EXISTS effects (name TEXT)")
            programs.start([*PROBES[probe], kind, address], stand_in.endpoint)
            yield Participant(stand_in, database, probe, kind)


@pytest.fixture
def it(running):
    running.key = uuid4().hex
    running.stand_in.inbox.clear()
    return running


def test_a_repeat_gets_the_first_answer_even_after_the_compensation(it):
    output = {"big": 2 ** 63 + 1, 1: b"\0"}
    assert it.ask("action", output=output) == it.ask("action", answer="failed") == ("ok", output)
    assert it.ask("compensation") == it.ask("compensation", output=2) == ("ok", output)  # It echoes its `result`.
    assert it.ask("action") == ("ok", output)
    assert it.effects() == ["action", "compensation"]


def test_a_refusal_is_undone_and_final(it):
    assert it.ask("action", answer="failed", message="sold\0out") == ("failed", "sold\0out")
    assert it.ask("action") == ("failed", "sold out")
    assert it.ask("compensation") == ("ok", None)
    assert it.effects() == []


@pytest.mark.parametrize("fault", [{"answer": "error"}, {"answer": "throw"}, {"sql": ["nonsense"]},
                                   {"sql": ["ROLLBACK"]}, {"sql": ["COMMIT"]}], ids=str)
def test_an_error_leaves_no_trace(it, fault):
    assert it.ask("action", **fault)[0] == "error"
    if (it.probe, it.kind, fault) == ("node", "sqlite", {"sql": ["COMMIT"]}):  # Its drivers cannot forbid that.
        assert it.ask("action")[0] == "pending"
    else:
        assert it.ask("action", output=1) == ("ok", 1)
    assert it.effects() == ["action"]


def test_an_action_after_its_compensation_is_refused(it):
    assert it.ask("compensation") == ("ok", None)
    assert it.ask("action") == BLOCKED
    assert it.effects() == []


def test_a_compensation_whose_row_is_lost_is_an_error(it):
    for _ in range(2):
        status, message = it.ask("compensation", result=0)
        assert status == "error" and "no row for it" in message


@pytest.mark.parametrize("phase", ["compensation", "notify"])
def test_other_refusals_can_be_tried_again(it, phase):
    it.ask("action")
    assert it.ask(phase, answer="failed") == ("failed", "no")
    assert it.ask(phase, output=1) == it.ask(phase) == ("ok", 1)
    assert it.effects() == ["action", phase]


def test_pending_is_settled_once(it):
    assert "no row for the key" in it.ask("action", handler="settle")[1]
    assert it.ask("action", answer="pending") == it.ask("action") == ("pending", None)
    assert it.ask("action", handler="settle", answer="error")[0] == "error"
    assert it.ask("action", handler="settle", answer="failed") == it.ask("action", handler="settle") == ("failed", "no")
    assert it.effects() == ["action", "settle"]


def test_a_pending_action_that_was_compensated_is_not_settled(it):
    it.ask("action", answer="pending")
    assert it.ask("compensation")[0] == "ok"
    assert it.ask("action", handler="settle") == BLOCKED
    assert it.effects() == ["action", "compensation"]


def test_attempts_and_compensations_may_race(it):
    orders = sorted(set(permutations(["action", "action", "compensation", "compensation"]))) * 2
    keys = [uuid4().hex for _ in orders]
    for key, order in zip(keys, orders):
        tokens = {phase: [] for phase in order}
        for phase in order:
            tokens[phase].append(it.tell(phase, key=key))
        first, second = map(it.stand_in.answer_to, tokens["action"])
        assert [it.stand_in.answer_to(token)[0] for token in tokens["compensation"]] == ["ok", "ok"]
        assert first == second
        assert it.effects(key) == ([] if first == BLOCKED else ["action", "compensation"])


def test_pruning_spares_new_pending_and_unknown_rows(it):
    it.ask("action")
    rows = [(f"{it.key}-old-{number}", 1, "ok") for number in range(2500)]
    rows += [(f"{it.key}-notify", 2, "ok"), (f"{it.key}-waits", 1, "pending")]
    it.database.execute("INSERT INTO skald_barrier (key, format, status, written_at) VALUES " +
                        ", ".join(f"('{key}', {format}, '{status}', 1)" for key, format, status in rows))
    assert it.stand_in.ask("prune", int(time.time() - 3600) * 1000) == ("ok", 2500)
    assert "format 2" in it.ask("notify")[1]


def test_a_pool_outlives_a_connection(it):
    if it.kind == "pool":
        assert it.ask("action", sql=["SELECT pg_terminate_backend(pg_backend_pid())"])[0] == "error"
    assert it.ask("action")[0] == "ok"
    assert it.effects() == ["action"]


def test_three_languages_share_rows(programs, stand_in, folder):
    file = folder / "orders.db"
    programs.start(cpp_worker("orders", f"database={file}"), stand_in.endpoint)
    basket = {"customer": "ada", "items": [{"sku": "mug", "count": 1}], "effect": "x", "output": {"by": 2 ** 60}}
    from_cpp = stand_in.ask("orders.create", basket, key="cpp")
    with closing(sqlite3.connect(file)) as database:
        database.execute("CREATE TABLE effects (name TEXT)")

    for probe in ("threads", "node"):
        with StandIn(folder) as other:
            programs.start([*PROBES[probe], "sqlite", file], other.endpoint)
            assert other.ask("guarded", basket, key="cpp") == from_cpp == ("ok", {"order": 1, "total": 799})
            assert other.ask("guarded", basket, key=probe) == stand_in.ask("orders.create", basket, key=probe)
            other.ask("guarded", basket, phase="compensation", key=f"{probe}-undo", action_key=f"{probe}-late")
            assert stand_in.ask("orders.create", basket, key=f"{probe}-late") == BLOCKED


def test_an_open_transaction_is_not_joined(postgres_url):
    with psycopg.connect(postgres_url) as postgres, closing(sqlite3.connect(":memory:")) as sqlite:
        postgres.execute("SELECT 1")
        sqlite.execute("BEGIN")
        for database in (skald.postgres(postgres), skald.sqlite(sqlite)):
            with pytest.raises(RuntimeError, match="inside another transaction"):
                skald.Barrier(database).prune(0)
