// The built package, the drivers that are installed beside it, and real programs for tests.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";

export * as skald from "../../client/node/dist/index.js";

export const require = createRequire(new URL("../../client/node/", import.meta.url));

const build = process.env.SKALD_BUILD ?? join(import.meta.dirname, "../../build");

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "skald-"));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}

export class Orchestrator {
  #folder = temporaryFolder();
  #process;
  endpoint = `ipc://${this.#folder}/skald.sock`;

  /** It ends with this process, at the latest. A client waits for it to serve. */
  start() {
    const command = [`${build}/bin/skald-orchestrator`, "--listen", this.endpoint, "--data", `${this.#folder}/data`];
    this.#process = spawn("setpriv", ["--pdeathsig", "KILL", ...command], { stdio: "ignore" });
    return this;
  }

  async kill() {
    this.#process.kill("SIGKILL");
    await once(this.#process, "exit");
  }
}
