import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { secureHeaders } from "hono/secure-headers";
import { timingSafeEqual } from "hono/utils/buffer";
import { messageOf, printable } from "../api/text.ts";
import type { FleetView, View } from "./view.ts";

/** `cluster` is given for the page of one cluster of a fleet. Undefined while that has yet to answer. */
export type ViewSource = (cluster?: string) => Promise<View | FleetView | undefined>;
export type Dashboard = { url: string; close(): Promise<void> };

const builtAssets = new URL(import.meta.url.endsWith(".ts") ? "../../dist/web/" : "../web/", import.meta.url);
const assets = [
  { route: "/", file: "index.html", type: "text/html" },
  { route: "/main.js", file: "main.js", type: "text/javascript" },
  { route: "/style.css", file: "style.css", type: "text/css" },
];
/** Any port, since a tunnel may bring the page to another. */
const loopbackHost = /^(?:127\.0\.0\.1|localhost|\[::1\])(?::\d+)?$/i;

const wrongSecretText =
  'This address lacks the secret of the running dashboard. Each run has its own: open the address that "keelson dashboard" or "keelson demo" printed last.\n';

/** A browser obeys direction overrides too, and the page's commands get pasted into terminals. */
const visible = (_key: string, value: unknown): unknown => (typeof value === "string" ? printable(value) : value);

/** The first segment of the path is the secret, and the rest is the route. */
function partsOf(url: string): { secret: string; route: string } {
  const [, secret = "", ...rest] = new URL(url).pathname.split("/");
  return { secret, route: rest.length > 0 ? `/${rest.join("/")}` : "" };
}

/**
 * Serves the page on loopback. Port 0 takes a free one. Other users of the machine can connect too, so the address has
 * a secret. It is in the path, where the page's relative addresses keep it: a cookie would go to every port of the host.
 */
export async function serveDashboard(view: ViewSource, port: number, folder = builtAssets): Promise<Dashboard> {
  const secret = randomBytes(16).toString("hex");
  const app = new Hono({ getPath: ({ url }) => partsOf(url).route || "/" });
  const [self, none] = [["'self'"], ["'none'"]];
  const allowed = { scriptSrc: self, styleSrc: self, connectSrc: self, imgSrc: ["data:"] };
  const contentSecurityPolicy = { defaultSrc: none, baseUri: none, formAction: none, frameAncestors: none, ...allowed };
  app.use(secureHeaders({ contentSecurityPolicy, referrerPolicy: "no-referrer", strictTransportSecurity: false }));
  app.use(async (context, next) => {
    context.header("cache-control", "no-store");
    // Against DNS rebinding: a web site can point its own name at loopback, but cannot change the Host header.
    if (!loopbackHost.test(context.req.header("host") ?? "")) return context.text("Use 127.0.0.1 or localhost.\n", 403);
    if (context.req.method !== "GET" && context.req.method !== "HEAD")
      return context.text("The dashboard is read-only.\n", 405, { allow: "GET, HEAD" });
    const given = partsOf(context.req.url);
    if (!(await timingSafeEqual(secret, given.secret))) return context.text(wrongSecretText, 403);
    return given.route ? next() : context.redirect(`/${secret}/`);
  });
  for (const { route, file, type } of assets) {
    const text = await readFile(new URL(file, folder), "utf8");
    app.get(route, (context) => context.body(text, 200, { "content-type": `${type}; charset=utf-8` }));
  }
  app.get("/view.json", async (context) => {
    // A cluster's name is in the query, since in a path a browser would resolve a name such as "..".
    const found = await view(new URL(context.req.url).searchParams.get("cluster") ?? undefined);
    if (!found) return context.text("The cluster has not answered yet.", 202);
    return context.body(JSON.stringify(found, visible), 200, { "content-type": "application/json" });
  });
  app.onError((error, context) => context.text(printable(messageOf(error)), 500));

  // The process may be doing other work with `fetch`, whose classes the adapter would replace.
  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  const server = createServer((request, response) => void listener(request, response)).listen(port, "127.0.0.1");
  await once(server, "listening").catch((error: unknown) => {
    throw new Error(`cannot serve the dashboard on port ${port}: ${messageOf(error)}`);
  });
  const address = server.address();
  return {
    url: `http://127.0.0.1:${typeof address === "object" ? address?.port : port}/${secret}/`,
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}
