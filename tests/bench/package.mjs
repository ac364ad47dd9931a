// The Node side of packages.cpp and callers.cpp.
// usage: package.mjs worker node CONCURRENCY | client node IN_FLIGHT | caller node FILE
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import { Client, Worker, ok } from "../../client/node/dist/index.js";

const SECONDS = 3;
const INPUT = { customer: 4711, note: "n".repeat(78) };

async function work(concurrency) {
  const worker = new Worker({ concurrency: Number(concurrency) });
  await worker.handle("noop.ok", () => ok()).handle("echo", ({ input }) => ok(input)).run();
}

async function start(inFlight) {
  const client = new Client();
  const began = performance.now();
  const seconds = () => (performance.now() - began) / 1000;
  let finished = 0;
  async function loop() {
    for (; seconds() < SECONDS; finished++) {
      assert.equal((await client.start("order", INPUT, { wait: true })).state, "completed");
    }
  }
  await Promise.all(Array.from({ length: Number(inFlight) }, loop));
  const { user, system } = process.cpuUsage();
  console.log(finished / seconds(), (user + system) / 1e6 / finished);
  client.close();
}

async function call(file) {
  const client = new Client();
  const calls = {
    start: ({ saga, input, wait }) => client.start(saga, input, { wait }),
    status: ({ id, history }) => client.status(id, { history }),
    list: ({ limit }) => client.list({ limit }),
    define: ({ source }) => client.define(source),
    signal: ({ id, name }) => client.signal(id, name),
    cancel: ({ id }) => client.cancel(id),
  };
  await client.ping();
  for (const line of readFileSync(file, "utf8").trim().split("\n")) {
    const request = JSON.parse(line);
    const began = performance.now();
    const reply = await calls[request.op](request);
    console.log(`${performance.now() - began} ${JSON.stringify(reply)}`);
  }
  client.close();
}

const [role, , argument] = process.argv.slice(2);
await { worker: work, client: start, caller: call }[role](argument);
