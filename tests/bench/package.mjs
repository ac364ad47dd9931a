// The Node side of packages.cpp.
// usage: package.mjs worker node CONCURRENCY | client node IN_FLIGHT
import assert from "node:assert/strict";

import { Client, Worker, ok } from "../../client/node/dist/index.js";

const SECONDS = 3;
const INPUT = { customer: 4711, note: "n".repeat(78) };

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
  await Promise.all(Array.from({ length: inFlight }, loop));
  const { user, system } = process.cpuUsage();
  console.log(finished / seconds(), (user + system) / 1e6 / finished);
  client.close();
}

const [role, , count] = process.argv.slice(2);
if (role === "worker") await new Worker({ concurrency: Number(count) }).handle("noop.ok", () => ok()).run();
else await start(Number(count));
