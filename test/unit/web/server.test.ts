import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { viewOf } from "../../../src/cli/dashboard/start.ts";
import { serveDashboard } from "../../../src/web/server.ts";
import { clusterVersion, entry, now } from "../explain/fixtures.ts";

/** Empty files in place of the built page, so that this test needs no build. */
const assets = mkdtempSync(join(tmpdir(), "keelson-assets-"));
for (const file of ["index.html", "main.js", "style.css"]) writeFileSync(join(assets, file), "");
afterAll(() => rmSync(assets, { recursive: true }));

const serve = (port: number) => serveDashboard(async () => view, port, pathToFileURL(`${assets}/`));

const view = viewOf({
  source: "test",
  origin: "Saved",
  takenAt: now,
  objects: [clusterVersion([entry("1.0.0", 9, 8)])],
  gaps: [],
} as any);

async function dashboard() {
  const served = await serve(0);
  onTestFinished(() => served.close());
  return new URL(served.url);
}

const statusOf = (url: URL, options: object) =>
  new Promise((resolve) =>
    request(new URL("view.json", url), options, (reply) => resolve(reply.resume().statusCode)).end(),
  );

test("the dashboard answers only to loopback's names", async () => {
  const url = await dashboard();
  const under = (host: string) => statusOf(url, { headers: { host } });
  expect(url.hostname).toBe("127.0.0.1");
  expect(await Promise.all([url.host, "localhost:8080", "[::1]:80"].map(under))).toEqual([200, 200, 200]);
  expect(await Promise.all([`other.example:${url.port}`, "localhost.other.example"].map(under))).toEqual([403, 403]);
});

test("nothing is served without the secret of this run", async () => {
  const [url, other] = [await dashboard(), await dashboard()];
  const secret = url.pathname.slice(1, -1);
  expect(secret).toMatch(/^[0-9a-f]{32}$/);
  for (const prefix of ["/", "//", other.pathname, `/${secret.slice(0, -1)}/`, `/${secret}0/`, `/${secret}/../`])
    for (const file of ["", "view.json", "main.js"]) {
      const reply = await fetch(`${url.origin}${prefix}${file}`);
      expect([reply.status, await reply.text()]).toEqual([403, expect.stringContaining("open the address that")]);
    }
});

test("the browser is given no way to pass the secret on", async () => {
  const { headers } = await fetch(await dashboard());
  expect([headers.get("referrer-policy"), headers.get("set-cookie")]).toEqual(["no-referrer", null]);
});

test("an address that has lost its last slash still opens", async () => {
  const { href } = await dashboard();
  expect(await fetch(href.slice(0, -1))).toMatchObject({ status: 200, url: href });
});

test("the dashboard only reads", async () => {
  expect(await statusOf(await dashboard(), { method: "POST" })).toBe(405);
});

test("the page may load nothing from elsewhere", async () => {
  const { headers } = await fetch(await dashboard());
  expect(headers.get("content-security-policy")).toMatch(/default-src 'none'.*script-src 'self'/);
});

test("a port that is taken is named", async () => {
  const { port } = await dashboard();
  await expect(serve(Number(port))).rejects.toThrow(`cannot serve the dashboard on port ${port}`);
});

test("the page gets direction overrides and control characters as visible escapes", async () => {
  const served = await serveDashboard(
    async () => ({ ...view, list: { objects: [], notice: "a\u202eb\u001b\nc" } }),
    0,
    pathToFileURL(`${assets}/`),
  );
  onTestFinished(() => served.close());
  expect(await (await fetch(`${served.url}view.json`)).json()).toMatchObject({
    list: { notice: "a\\u202eb\\u001b\nc" },
  });
});
