// A DEALER socket. Nothing else here knows ZeroMQ.
import * as zmq from "zeromq";

import { SkaldError } from "./errors.js";

const DEFAULT_ENDPOINT = "tcp://127.0.0.1:7400";

export function chosenEndpoint(endpoint: string | undefined): string {
  return endpoint || process.env.SKALD_CONNECT || DEFAULT_ENDPOINT;
}

export class Dealer {
  readonly #socket: zmq.Dealer;

  constructor(endpoint: string) {
    this.#socket = new zmq.Dealer({
      immediate: true, // With no connection a send fails, rather than reaching some later orchestrator.
      linger: 0,
      sendHighWaterMark: 128,
      sendTimeout: 0,
      receiveTimeout: 500, // A receive keeps the process alive, so it must end when nothing is awaited.
      ipv6: endpoint.startsWith("tcp://["),
      tcpKeepalive: 1,
      tcpKeepaliveIdle: 2,
      tcpKeepaliveInterval: 1,
      tcpKeepaliveCount: 3,
    });
    try {
      this.#socket.connect(endpoint);
    } catch {
      this.#socket.close();
      const problem = `${JSON.stringify(endpoint)} is not an endpoint such as ${DEFAULT_ENDPOINT} or ipc:///path`;
      throw new SkaldError("bad_request", problem);
    }
  }

  /** One at a time. */
  async send(frame: Uint8Array): Promise<boolean> {
    return (await this.#attempt(() => this.#socket.send(frame).then(() => true))) ?? false;
  }

  /** One at a time. Gives nothing after a short while. */
  async receive(): Promise<Uint8Array | undefined> {
    return (await this.#attempt(() => this.#socket.receive()))?.[0];
  }

  close(): void {
    this.#socket.close();
  }

  async #attempt<T>(operation: () => Promise<T>): Promise<T | undefined> {
    try {
      return await operation();
    } catch (fault) {
      if (this.#socket.closed || (fault as { code?: string }).code === "EAGAIN") return undefined;
      throw fault;
    }
  }
}
