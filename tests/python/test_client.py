"""Client wraps AsyncClient, so most tests of one are tests of both."""
import asyncio
import os
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from queue import SimpleQueue

import pytest

import skald
from support import PATIENCE, eventually, serving

APPROVAL = "{saga: approval, steps: [{name: approve, signal: go}], output: '${steps.approve}'}"
SUMMARY = {"id": "x", "saga": "s", "version": 1, "state": "running", "started_at": 1, "updated_at": 1}


@dataclass
class Item:
    sku: str
    count: int


def refusal(call, *args, **kwargs):
    with pytest.raises(skald.SkaldError) as caught:
        call(*args, **kwargs)
    return caught.value


@pytest.fixture
def worker(orchestrator):
    """With the handler `hold`, which answers `pending` and puts its token in `worker.tokens`."""
    worker = skald.Worker(orchestrator.endpoint)
    worker.tokens = SimpleQueue()
    worker.handle("hold", lambda command: worker.tokens.put(command.token) or skald.pending())
    worker.handle("refuse", lambda command: skald.failed("no"))
    with serving(worker.run, worker.stop):
        yield worker


def test_a_saga_is_started_followed_and_steered(client):
    client.ping()
    assert client.define(APPROVAL) == skald.Defined("approval", 1)
    started = client.start("approval", [Item("mug", 2)], meta={"by": "ada"}, wait=0.05)
    assert (started.state, started.existing, len(started.id)) == ("running", False, 32)
    assert client.start("approval", [Item("mug", 2)], id=started.id).existing

    data = {(1, (2, 3)): b"\xff", 2 ** 64 - 1: 2.0}
    client.signal(started.id, "go", data, reason="fine")
    status = client.status(started.id, wait=True, history=True)
    assert status.final and repr(status.output) == repr(data)
    assert (status.input, status.meta) == ([{"sku": "mug", "count": 2}], {"by": "ada"})
    assert status.steps[0]["state"] == "completed"
    assert "fine" in [event.get("message") for event in status.history]

    client.cancel(client.start("approval", id="second").id, reason="é" * 5_000_000)
    assert client.status("second", wait=True).cause["code"] == "cancelled"
    first = client.list(limit=1)
    assert [saga.id for saga in first.sagas + client.list(cursor=first.cursor).sagas] == ["second", started.id]
    assert [saga.id for saga in client.list(saga="approval", state="compensated").sagas] == ["second"]
    assert client.list(troubled=True) == skald.Page([], None)


def test_pending_and_stuck_steps_are_answered(client, worker):
    client.define("{saga: held, steps: [{name: a, action: hold, compensation: refuse}, "
                  "{name: b, action: refuse, pivot: true}]}")
    id = client.start("held").id
    client.outcome(worker.tokens.get(timeout=PATIENCE), skald.ok(1))
    assert client.status(id, wait=True).state == "stuck"
    client.retry(id)
    assert client.status(id, wait=True).state == "stuck"

    [trouble] = client.troubles()
    assert [saga.problem["phase"] for saga in client.list(group=trouble["group"]).sagas] == ["compensation"]
    assert client.list(group="other").sagas == client.list(search="no such id").sagas == []
    assert refusal(client.resolve, id, "a", skald.ok(), phase="action").code == "conflict"
    client.resolve(id, "a", skald.ok(), reason="by hand")
    assert client.status(id, wait=True).state == "compensated"


def test_the_views_for_operators(client):
    client.define(APPROVAL)
    id = client.start("approval").id
    assert [each["saga"] for each in client.definitions()] == ["approval"]
    assert client.definition("approval")["source"] == APPROVAL
    assert refusal(client.definition, "approval", 2).code == "not_found"
    assert client.stats()["oldest"]["id"] == id
    assert client.health()["serving"] and "ref" not in client.health()


def test_bad_requests_are_refused_and_harm_no_other(client):
    client.define(APPROVAL)
    assert refusal(client.define, "saga: [").code == "invalid_definition"
    assert refusal(client.status, "nobody").code == refusal(client.subscribe, "nobody").code == "not_found"
    assert refusal(client.start, "unknown", id="mine").id == "mine"
    deep = []
    for _ in range(400):
        deep = [deep]
    futures = [client.submit("approval", input) for input in (bytes(5 << 20), bytes(70 << 20), deep, {1}, 1)]
    assert [future.exception().code for future in futures[:3]] == ["too_large"] * 3
    assert "set" in str(futures[3].exception())
    assert futures[4].result().state == "running"
    assert refusal(skald.Client("localhost:7400").ping).code == "bad_request"


def test_submit_sends_what_it_was_given_then(client):
    client.define(APPROVAL)
    order, meta, futures = {}, {}, []
    for number in range(200):
        order["number"] = meta["number"] = str(number)
        futures.append(client.submit("approval", order, meta=meta))
    statuses = [client.status(future.result(PATIENCE).id) for future in futures]
    assert [(each.input, each.meta) for each in statuses] == [({"number": str(n)},) * 2 for n in range(200)]


def test_a_cancelled_future_ends_its_wait(client):
    client.define(APPROVAL)
    with client.subscribe() as changes:
        future = client.submit("approval", wait=True)
        next(changes)
    assert future.cancel()
    assert wait([future], PATIENCE).done == {future}


def test_ctrl_c_during_a_call_does_not_strand_the_next(client, monkeypatch):
    def interrupt(*arguments):
        monkeypatch.undo()
        raise KeyboardInterrupt

    client.define(APPROVAL)
    monkeypatch.setattr(asyncio.BaseEventLoop, "call_soon_threadsafe", interrupt)
    with pytest.raises(KeyboardInterrupt):
        client.ping()
    assert client.submit("approval").result(PATIENCE).state == "running"


def test_it_says_that_no_orchestrator_is_there(folder):
    fault = refusal(skald.Client(f"ipc://{folder}/nobody", first_contact=0.2, outage=3600).start, "s", wait=True)
    assert str(fault) == f"unavailable: no orchestrator is listening at ipc://{folder}/nobody"


def test_waits_and_subscriptions_survive_a_restart(client, orchestrator):
    client.define(APPROVAL)
    with client.subscribe() as everything:
        waiting = client.submit("approval", id="one", wait=True)
        assert next(everything).id == "one"
        changes = client.subscribe("one")
        orchestrator.kill()
        orchestrator.start()
        client.signal("one", "go", 7)
        assert [change.state for change in changes] == ["running", "completed"]
        assert waiting.result(PATIENCE).output == 7

        eventually(lambda: everything.gaps)
        client.start("approval", id="two")
        assert "two" in (change.id for change in everything)
    assert [change.state for change in client.subscribe("one")] == ["completed"]


def test_a_start_is_sent_again_with_its_id_but_a_resolve_only_with_its_phase(stand_in):
    stand_in.unanswered = {"start", "resolve"}
    with skald.Client(stand_in.endpoint) as client, ThreadPoolExecutor() as threads:
        future = client.submit("s")
        first = stand_in.take("start")
        stand_in.reply(stand_in.take("start", id=first["id"]), "unavailable")
        stand_in.reply(stand_in.take("start", id=first["id"]), existing=True, **SUMMARY)
        assert not future.result(PATIENCE).existing

        future = client.submit("s")
        stand_in.reply(stand_in.take("start"), "overloaded")
        assert future.exception(PATIENCE).code == "overloaded"

        future = threads.submit(client.resolve, "x", "step", skald.ok())
        stand_in.reply(stand_in.take("resolve"), "unavailable")
        assert "may have taken effect" in future.exception(PATIENCE).message

        future = threads.submit(client.resolve, "x", "step", skald.ok(), phase="action")
        stand_in.reply(stand_in.take("resolve", phase="action", index=0), "unavailable")
        stand_in.reply(stand_in.take("resolve", phase="action", index=0), **SUMMARY)
        assert future.result(PATIENCE).id == SUMMARY["id"]

        future = client.submit("s")
        stand_in.take("start")
    assert "may have started" in future.exception(PATIENCE).message
    with pytest.raises(RuntimeError, match="closed"):
        client.ping()


def test_an_outage_ends_in_unavailable(stand_in):
    with skald.Client(stand_in.endpoint, outage=0.3) as client:
        assert "has not answered for 0.3s" in refusal(client.ping).message


def test_what_is_in_flight_is_batched(stand_in):
    async def ping_often():
        async with skald.AsyncClient(stand_in.endpoint) as client:
            await asyncio.gather(*(client.ping() for _ in range(1024)))

    with ThreadPoolExecutor() as threads:
        future = threads.submit(asyncio.run, ping_often())
        stand_in.serve_until(future.done)
    assert future.result() is None and stand_in.frames <= 8


def test_more_than_a_window_may_be_in_flight(orchestrator):
    async def start_many():
        async with skald.AsyncClient(orchestrator.endpoint) as client:
            await client.define(APPROVAL)
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(client.start("approval", wait=True), 0.05)
            return await asyncio.gather(*(client.start("approval", bytes(100_000), id=str(n)) for n in range(200)))

    assert [summary.id for summary in asyncio.run(start_many())] == [str(n) for n in range(200)]


def test_a_client_survives_a_fork(client):
    client.ping()
    if (child := os.fork()) == 0:
        try:
            os._exit(client.define(APPROVAL).version + 6)
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
    client.ping()
