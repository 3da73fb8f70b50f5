import { randomInt } from "node:crypto";
import { rmSync } from "node:fs";
import { Agent, get, type RequestOptions } from "node:https";
import { createServer } from "node:net";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { SecureContext } from "node:tls";
import type { Child, Workspace } from "./workspace.ts";

export interface ServerSpec {
  program: string;
  args: string[];
  env?: NodeJS.ProcessEnv;
  port: number;
  /** Removed before each start, since a killed server leaves it behind. */
  socketFile?: string;
  /** The server is ready once each of these has answered 200. */
  readyPaths: string[];
}

/** A server that can be stopped, and started again on the same port. Both do nothing when it already is so. */
export interface Server {
  port: number;
  start(): Promise<void>;
  stop(): Promise<void>;
}

export interface ServerContext {
  workspace: Workspace;
  /** The TLS settings with which to ask a server whether it is ready. */
  secureContext: SecureContext;
  onCrash: (error: Error) => void;
}

class PortTaken extends Error {}

const patienceSeconds = 180;

/** Starts a server on free ports, and on others if another program takes one of them first. */
export async function launch(context: ServerContext, specify: () => Promise<ServerSpec>): Promise<Server> {
  for (let attempt = 1; ; attempt++) {
    const server = createRestartable(context, await specify());
    try {
      await server.start();
      return server;
    } catch (error) {
      if (!(error instanceof PortTaken) || attempt === 5) throw error;
    }
  }
}

/** Picks from below the range used for outgoing connections, so that a stopped server finds its port free again. */
export async function freePort(): Promise<number> {
  for (let attempt = 1; ; attempt++) {
    const port = randomInt(15_000, 30_000);
    const trial = createServer();
    const error = await new Promise<Error | undefined>((done) =>
      trial.once("error", done).listen(port, "127.0.0.1", () => trial.close(done)),
    );
    if (!error) return port;
    if (attempt === 100) throw new Error(`cannot listen on 127.0.0.1: ${error.message}`);
  }
}

function createRestartable({ workspace, secureContext, onCrash }: ServerContext, spec: ServerSpec): Server {
  let running: Child | undefined;
  let last = Promise.resolve();
  const inTurn = (step: () => Promise<void>): Promise<void> => (last = last.then(step, step));

  function failure(child: Child, how: string): Error {
    const tail = child.tail();
    const message = `${basename(spec.program)} ${how}${tail && `. Its log ends:\n${tail}`}`;
    return tail.includes("address already in use") ? new PortTaken(message) : new Error(message);
  }

  async function start(): Promise<void> {
    if (running) return;
    if (spec.socketFile) rmSync(join(workspace.dir, spec.socketFile), { force: true });
    // The user's environment stays out: it may hold proxies and ETCD_ settings.
    const child = workspace.run(spec.program, spec.args, { PATH: process.env.PATH, ...spec.env });
    let ending: string | undefined;
    void child.ended.then(({ how }) => {
      ending = how;
      if (running !== child) return;
      running = undefined;
      onCrash(failure(child, how));
    });
    const deadline = performance.now() + patienceSeconds * 1000;
    const agent = new Agent({ keepAlive: true, secureContext });
    try {
      for (const path of spec.readyPaths) {
        while (!(await answers({ agent, port: spec.port, path })) || ending) {
          if (ending) throw failure(child, `${ending} while starting`);
          if (performance.now() > deadline) {
            await child.kill();
            throw failure(child, `was not ready after ${patienceSeconds} s`);
          }
          await sleep(50);
        }
      }
    } finally {
      agent.destroy();
    }
    running = child;
  }

  async function stop(): Promise<void> {
    const child = running;
    running = undefined;
    await child?.kill();
  }

  return { port: spec.port, start: () => inTurn(start), stop: () => inTurn(stop) };
}

function answers(options: RequestOptions): Promise<boolean> {
  return new Promise((done) => {
    get({ ...options, host: "127.0.0.1", signal: AbortSignal.timeout(5000) }, (response) => {
      response.resume().once("close", () => done(response.statusCode === 200));
    }).on("error", () => done(false));
  });
}
