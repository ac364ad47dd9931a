import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { after, before, describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

import { Orchestrator, require, skald, temporaryFolder } from "./support.mjs";

const { decode, encode } = require("@msgpack/msgpack");
const { Router } = require("zeromq");

const APPROVAL = "{saga: approval, steps: [{name: approve, signal: go}], output: '${steps.approve}'}";
const timeout = 60_000;

async function statesOf(changes) {
  const states = [];
  for await (const { state } of changes) states.push(state);
  return states;
}

describe("with an orchestrator", { timeout }, () => {
  const orchestrator = new Orchestrator().start();
  const { endpoint } = orchestrator;
  const client = new skald.Client({ endpoint, firstContact: timeout });
  before(async () => assert.deepEqual(await client.define(APPROVAL), { saga: "approval", version: 1 }));
  after(() => (client.close(), orchestrator.kill()));

  async function roundTrip(data) {
    const { id } = await client.start("approval");
    await client.signal(id, "go", data);
    return (await client.status(id, { wait: true })).output;
  }

  it("starts, follows and steers a saga", async () => {
    await client.ping();
    const { id, state, existing, startedAt } = await client.start("approval", [1], { meta: { by: "ada" }, wait: 50 });
    assert.deepEqual([state, existing, Math.abs(Date.now() - startedAt) < timeout], ["running", false, true]);
    assert.equal((await client.start("approval", [1], { id })).existing, true);

    await client.cancel(id, { reason: "é".repeat(5_000_000) });
    const status = await client.status(id, { wait: true, history: true });
    assert.deepEqual([status.cause.code, status.input, status.meta], ["cancelled", [1], { by: "ada" }]);
    assert.equal(status.history[0].event, "started");

    await client.start("approval", null, { id: "second" });
    const first = await client.list({ saga: "approval", limit: 1 });
    const second = await client.list({ saga: "approval", cursor: first.cursor });
    assert.deepEqual([first.sagas[0].id, second.sagas[0].id, second.cursor], ["second", id, undefined]);
  });

  it("keeps values", async () => {
    const value = {
      integers: [2 ** 53 - 1, -(2 ** 40), 2n ** 53n, 2n ** 64n - 1n, -(2n ** 63n)],
      floats: [0.1, -0, NaN, 2 ** 70],
      binary: Buffer.of(255, 0),
      keys: new Map([[1, "a"], ["1", "b"], [[2n ** 60n], new Map([[{ a: null }, 1]])]]),
      odd: JSON.parse('{"__proto__": {"polluted": true}}'),
      extensions: [new Date(1234), new skald.ExtData(-1, Buffer.of(1))],
    };
    assert.deepEqual(await roundTrip(value), value);
    for (const part of Object.values(value)) assert.deepEqual(await roundTrip(part), part);
    const changed = [1n, new Set([1]), new Map([["a", 1]]), { a: undefined }, [undefined], new URL("a:b")];
    assert.deepEqual(await roundTrip(changed), [1, [1], { a: 1 }, {}, [null], "a:b"]);
  });

  it("keeps keys that mean something to JavaScript, in their order", async () => {
    for (const key of [...Object.getOwnPropertyNames(Object.prototype), "prototype"]) {
      const entries = [["first", 1], [key, { [key]: key }], ["last", 2]];
      assert.deepEqual(Object.entries(await roundTrip(Object.fromEntries(entries))), entries);
      assert.deepEqual([...(await roundTrip(new Map([...entries, [null, 3]])))], [...entries, [null, 3]]);
    }
  });

  it("keeps a byte order mark", async () => {
    for (const text of ["\ufeff", "\ufeff".padEnd(300, "x")]) {
      const value = { [text]: [text, Buffer.from(text), new Map([[1, text], [2, "b"]])] };
      assert.deepEqual(await roundTrip(value), value);
    }
  });

  it("packs a value alike, whatever is beside it", async () => {
    class Line {
      sku = "mug";
      unset = undefined;
    }
    const alike = [2 ** 31, 2 ** 40, -(2 ** 53 - 1), 0.5, "é", new Date(1), Buffer.of(1), { list: [null, true] }];
    const sent = [...alike, new Line(), { toJSON: () => 1 }, Object.assign(Object.create(null), { a: 1 })];
    for (const [place, value] of [...alike, { sku: "mug" }, 1, { a: 1 }].entries()) {
      assert.deepEqual(await roundTrip({ value: sent[place] }), { value });
      assert.deepEqual(await roundTrip({ value: sent[place], beside: -0 }), { value, beside: -0 });
    }
  });

  it("reads a value no more often for being deep", async () => {
    async function readsAt(depth) {
      let reads = 0;
      let value = [{ get count() { return ++reads; } }, 2n ** 60n];
      while (depth-- > 0) value = { value };
      await roundTrip(value);
      return reads;
    }
    assert.equal(await readsAt(50), await readsAt(1));
  });

  it("refuses bad requests, and harms no other", async () => {
    const cycle = [];
    cycle.push(cycle);
    const unsendable = [cycle, 2n ** 64n, "\ud800", Promise.resolve(), () => {}, Symbol(), new Date(NaN)];
    for (const value of [...unsendable, { "\ud800": 1 }, new Float32Array(1)]) {
      for (const input of [value, [{ value }], new Map([[1n, value]])]) {
        await assert.rejects(client.start("approval", input), (e) => !e.code);
      }
    }
    await Promise.all([
      assert.rejects(client.define("saga: ["), { code: "invalid_definition" }),
      assert.rejects(client.subscribe("nobody"), { code: "not_found" }),
      assert.rejects(client.start("unknown", 1, { id: "mine" }), { code: "unknown_saga", id: "mine" }),
      assert.rejects(client.start("approval", Buffer.alloc(5 << 20)), { code: "too_large" }),
      assert.rejects(client.start("approval", Buffer.alloc(70 << 20)), { code: "too_large" }),
      client.ping(),
    ]);
    assert.throws(() => new skald.Client({ endpoint: "localhost:7400" }), { code: "bad_request" });
  });

  it("answers pending and stuck steps", async () => {
    const worker = new skald.Worker({ endpoint }).handle("refuse", () => skald.failed("no"));
    const token = new Promise((resolve) => worker.handle("hold", ({ token }) => (resolve(token), skald.pending())));
    const serving = worker.serve();
    const steps = "[{name: a, action: hold, compensation: refuse}, {name: b, action: refuse, pivot: true}]";
    await client.define(`{saga: held, steps: ${steps}}`);
    const { id } = await client.start("held");
    const settled = async () => (await client.status(id, { wait: true })).state;

    await client.outcome(await token, skald.ok(1));
    assert.equal(await settled(), "stuck");
    await client.retry(id);
    assert.equal(await settled(), "stuck");

    const [{ group }] = await client.troubles();
    assert.deepEqual((await client.list({ group })).sagas.map(({ problem }) => problem.phase), ["compensation"]);
    assert.deepEqual((await client.list({ search: "no such id" })).sagas, []);
    await assert.rejects(client.resolve(id, "a", skald.ok(), { phase: "action" }), { code: "conflict" });
    await client.resolve(id, "a", skald.ok(), { phase: "compensation", reason: "by hand" });
    assert.equal(await settled(), "compensated");
    worker.stop();
    await serving;
  });

  it("gives the views for operators", async () => {
    assert.ok((await client.definitions()).some(({ saga }) => saga === "approval"));
    assert.equal((await client.definition("approval")).version, 1);
    await assert.rejects(client.definition("approval", 2), { code: "not_found" });
    assert.equal((await client.stats()).locks_held, 0);
    assert.equal((await client.health()).serving, true);
  });

  it("has more than a window in flight", async () => {
    const ids = Array.from({ length: 200 }, (_, number) => `many-${number}`);
    const started = await Promise.all(ids.map((id) => client.start("approval", Buffer.alloc(100_000), { id })));
    assert.deepEqual(started.map(({ id }) => id), ids);
  });

  it("lets a program end without close()", async () => {
    const program = `import("${import.meta.url}/../support.mjs")
      .then(({ skald }) => new skald.Client().status("second")).then(({ state }) => console.log(state))`;
    const env = { ...process.env, SKALD_CONNECT: endpoint };
    assert.equal((await promisify(execFile)(process.execPath, ["-e", program], { env, timeout })).stdout, "running\n");
  });

  it("keeps waits and subscriptions through a restart", async () => {
    const everything = await client.subscribe();
    const waiting = client.start("approval", null, { id: "one", wait: true });
    const all = everything[Symbol.asyncIterator]();
    assert.equal((await all.next()).value.id, "one");
    const changes = await client.subscribe("one");
    await orchestrator.kill();
    orchestrator.start();
    await client.signal("one", "go", 7);
    assert.deepEqual(await statesOf(changes), ["running", "completed"]);
    assert.equal((await waiting).output, 7);

    while (everything.gaps === 0) await sleep(10);
    await client.start("approval", null, { id: "two" });
    while ((await all.next()).value.id !== "two");
    everything.close();
    assert.deepEqual(await statesOf(await client.subscribe("one")), ["completed"]);
  });
});

describe("with a stand-in", { timeout }, () => {
  async function connect(test, options) {
    const endpoint = `ipc://${temporaryFolder()}/stand-in`;
    const router = new Router({ linger: 0 });
    await router.bind(endpoint);
    const client = new skald.Client({ endpoint, ...options });
    test.after(() => (client.close(), router.close()));
    async function receive() {
      const [peer, frame] = await router.receive();
      const batch = decode(frame);
      const reply = (fields) => router.send([peer, encode(batch.map(({ ref }) => ({ ref, ok: true, ...fields })))]);
      return { batch, reply, refuse: (code) => reply({ ok: false, error: { code, message: "no" } }) };
    }
    return { client, receive };
  }

  it("sends a start again with its id, but not a resolve", async (test) => {
    const { client, receive } = await connect(test);
    const started = client.start("s");
    const sendings = [await receive(), await receive()];
    await sendings[1].refuse("unavailable");
    sendings.push(await receive());
    await sendings[2].reply({ state: "running", existing: true });
    assert.equal((await started).existing, false);
    assert.match(sendings[0].batch[0].id, /^[0-9a-f]{32}$/);
    for (const { batch } of sendings) assert.deepEqual(batch, sendings[0].batch);

    const resolved = assert.rejects(client.resolve("x", "step", skald.ok()), /may have taken effect/);
    await (await receive()).reply();
    await (await receive()).refuse("unavailable");
    await resolved;
  });

  it("batches what is in flight", async (test) => {
    const { client, receive } = await connect(test);
    const pings = Promise.all(Array.from({ length: 200 }, () => client.ping()));
    const { batch, reply } = await receive();
    await reply();
    await pings;
    assert.equal(batch.length, 200);
  });

  it("tells an outage from no orchestrator", async (test) => {
    const { client } = await connect(test, { outage: 300 });
    await assert.rejects(client.start("s"), { code: "unavailable", message: /answered for 0.3s.*may have started/ });
    const lonely = new skald.Client({ endpoint: `ipc://${temporaryFolder()}/nobody`, firstContact: 200 });
    await assert.rejects(lonely.start("s", 1, { wait: true }), /no orchestrator is listening at \S+nobody$/);
  });
});
