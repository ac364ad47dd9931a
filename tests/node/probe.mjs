// A worker whose handlers do as their input says. The tests in tests/python hold it and its twin to one behaviour.
// usage: probe.mjs [sqlite FILE | pool URL | connection URL]
import { randomUUID } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";

import { require, skald } from "./support.mjs";

const worker = new skald.Worker({ concurrency: 4 });

worker.handle("echo", ({ input }) => skald.ok(input));
worker.handle("describe", (c) => skald.ok([c.id, c.index, c.phase, c.meta, c.actionKey, c.cause, c.result, c.timeout]));
worker.handle("throw", ({ input }) => {
  throw new RangeError(input + "\ud800");
});
worker.handle("forget", () => {});
worker.handle("unsendable", () => skald.ok(2n ** 64n));
worker.handle("huge", ({ input }) => skald.ok(Buffer.alloc(input)));
worker.handle("defer", (command) => {
  setTimeout(() => command.later().answer(skald.ok("at last")), 10);
  return skald.pending();
});
worker.handle("answer", ({ input }) => {
  worker.later(input).answer(skald.failed("no"));
  return skald.ok();
});
worker.handle("gate", async (command) => {
  const { folder, extend, deaf } = command.input;
  writeFileSync(`${folder}/begun-${command.key}-${randomUUID()}`, "");
  for (; !existsSync(`${folder}/open`); await sleep(5, undefined, { ref: false })) {
    if (extend) command.extend();
    if (command.signal.aborted && command.shouldStop() && !deaf) return skald.error("stopped");
  }
  return skald.ok("through");
});

async function write({ input, result }, sql) {
  const { effect, sql: more = [], answer = "ok", output = result, message = "no" } = input;
  const execute = (sql.exec ?? sql.query).bind(sql);
  for (const text of [`INSERT INTO effects VALUES ('${effect}')`, ...more]) await execute(text);
  if (answer === "throw") throw new Error("thrown");
  return skald[answer](answer === "ok" ? output : message);
}

async function open(kind, address) {
  if (kind === "sqlite") return skald.sqlite(new DatabaseSync(address, { timeout: 10_000 }));
  const { Client, Pool } = require("pg");
  if (kind === "pool") return skald.postgres(new Pool({ connectionString: address }).on("error", () => {}));
  const client = new Client(address);
  await client.connect();
  return skald.postgres(client);
}

if (process.argv.length > 2) {
  const barrier = new skald.Barrier(await open(...process.argv.slice(2)));
  worker.handle("guarded", barrier.guard(write));
  worker.handle("settle", (command) => barrier.settle(command.key, (sql) => write(command, sql)));
  worker.handle("prune", async ({ input }) => skald.ok(await barrier.prune(new Date(input))));
}

await worker.run();
