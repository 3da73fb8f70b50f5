import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setTimeout as delay } from "node:timers/promises";
import { digestOfBytes } from "../../src/release/registry/digests.ts";
import { createAuthority } from "../../src/sandbox/authority.ts";
import { freePort } from "../../src/sandbox/server.ts";
import { serve } from "./http.ts";
import { scratchFolder, writeFiles } from "./releases.ts";

export const login = { username: "tester", password: "open sesame" };
/** The same login for htpasswd, in which the registry accepts only bcrypt. */
const htpasswd = "tester:$2b$04$2rlpC9VdWJneU4VDWJnlausmxBi.aTn4W6obOB47ODHsIa6aepY6O\n";

export function pullSecret(host: string, { username, password } = login): string {
  return JSON.stringify({ auths: { [host]: { auth: btoa(`${username}:${password}`) } } });
}

/** The real `docker-registry` on loopback. With `secure` it has a private CA and asks for `login`, or as `auth` says. */
export async function startRegistry({ secure = false, auth }: { secure?: boolean; auth?: object } = {}) {
  const dir = scratchFolder();
  const port = await freePort();
  const host = `127.0.0.1:${port}`;
  const authority = await createAuthority("registry");
  const { cert, key } = await authority.issue("localhost");
  const path = (name: string) => join(dir, name);
  writeFiles(dir, Object.entries({ cert, key, htpasswd, "ca.pem": authority.cert, "config.json": pullSecret(host) }));
  const config = {
    version: "0.1",
    log: { level: "error", accesslog: { disabled: true } },
    storage: { filesystem: { rootdirectory: path("data") } },
    http: { addr: host, ...(secure && { tls: { certificate: path("cert"), key: path("key") } }) },
    ...(secure && { auth: auth ?? { htpasswd: { realm: "test", path: path("htpasswd") } } }),
  };
  writeFileSync(path("registry.yaml"), JSON.stringify(config));

  const child = spawn("docker-registry", ["serve", path("registry.yaml")], { env: { PATH: process.env.PATH } });
  let log = "";
  child.stderr.on("data", (text) => (log = (log + text).slice(-2000)));
  await once(child, "spawn").catch(() => {
    throw new Error("docker-registry is not on the PATH: install Debian's docker-registry package");
  });
  const ended = once(child, "exit");
  const kill = () => void child.kill("SIGKILL");
  process.once("exit", kill);
  while (!(await listens(port))) {
    if (child.exitCode !== null) throw new Error(`docker-registry did not start: ${log}`);
    await delay(20);
  }
  async function stop() {
    process.off("exit", kill);
    kill();
    await ended;
  }
  return {
    host,
    ca: authority.cert,
    caFile: path("ca.pem"),
    authFile: path("config.json"),
    folder: dir,
    stop,
  };
}

function listens(port: number) {
  return new Promise<boolean>((resolve) => {
    const socket = connect(port, "127.0.0.1", () => resolve(Boolean(socket.destroy())));
    socket.on("error", () => resolve(false));
  });
}

/** Returns true once it has taken the request for itself. */
type Intercept = (request: IncomingMessage, response: ServerResponse) => unknown;

const digestOf = (name: string, bytes: Buffer) => (name.includes(":") ? name : digestOfBytes(bytes));

/** A small registry that needs no outside program. All its repositories share their content. */
export function memoryRegistry() {
  const state = { content: new Map<string, Buffer>(), requests: [] as string[], intercept: (() => false) as Intercept };
  async function answer(request: IncomingMessage, response: ServerResponse) {
    const url = new URL(request.url!, "http://registry");
    const [, kind, name = ""] = /\/(manifests|blobs)\/([^/]*)/.exec(url.pathname) ?? [];
    if (url.pathname.endsWith("/tags/list")) return listTags(url, response);
    if (request.method === "POST") return response.writeHead(202, { location: `${url.pathname}1` }).end();
    if (request.method === "PUT") {
      const body = await buffer(request);
      state.content.set(digestOfBytes(body), body);
      if (kind === "manifests") state.content.set(name, body);
      return response.writeHead(201).end();
    }
    const found = state.content.get(name);
    const headers = found && kind === "manifests" ? { "docker-content-digest": digestOf(name, found) } : {};
    return response.writeHead(found ? 200 : 404, headers).end(found);
  }
  /** In pages of 100, whatever the client asks for. */
  function listTags(url: URL, response: ServerResponse) {
    const last = url.searchParams.get("last") ?? "";
    const rest = [...state.content.keys()].filter((name) => !name.includes(":") && name > last).toSorted();
    const link = rest.length > 100 ? { link: `<${url.pathname}?last=${rest[99]}>; rel="next"` } : {};
    return response.writeHead(200, link).end(JSON.stringify({ tags: rest.slice(0, 100) }));
  }
  function handle(request: IncomingMessage, response: ServerResponse) {
    state.requests.push(`${request.method} ${request.url}`);
    if (!state.intercept(request, response)) answer(request, response).catch(() => response.destroy());
  }
  return { state, handle };
}

/** Serves one for as long as the test lasts. Set `intercept` or change `content` to make it misbehave. */
export async function serveRegistry(tls?: { key: string; cert: string }) {
  const { state, handle } = memoryRegistry();
  return Object.assign(state, await serve(handle, tls));
}
