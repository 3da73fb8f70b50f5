import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { kinds } from "../../src/api/kinds.ts";
import {
  ago,
  clusterVersion,
  condition,
  entry,
  hostile,
  operator,
  podStatuses,
  releaseState,
} from "../unit/explain/fixtures.ts";
import { addPod, waitingUpdate } from "../unit/explain/stuck.ts";
import { keelsonPath } from "../support/cli.ts";
import { usePlatform } from "../support/operator.ts";
import { scratchFolder, writeFiles } from "../support/releases.ts";

const platform = usePlatform();
let browser: Browser;

beforeAll(async () => {
  const executablePath = process.env["PATH"]!.split(delimiter)
    .map((folder) => join(folder, "chromium"))
    .find(existsSync);
  if (!executablePath) throw new Error("chromium is not on the PATH: install it with apt-get install chromium");
  browser = await chromium.launch({ executablePath });
});
afterAll(() => browser?.close());

async function open(...args: string[]) {
  const server = spawn(process.execPath, [keelsonPath, "dashboard", ...args]);
  onTestFinished(() => void server.kill("SIGKILL"));
  const url = String((await once(server.stdout, "data"))[0]).trim();
  const page = await browser.newPage();
  onTestFinished(() => page.close());
  const [origins, errors] = [new Set<string>(), [] as string[]];
  page.on("request", (request) => origins.add(new URL(request.url()).origin));
  page.on("pageerror", ({ message }) => errors.push(message));
  page.on("console", (line) => line.type() === "error" && errors.push(line.text()));
  await page.goto(url);
  const card = (name: string) => () => page.getByRole("region", { name }).innerText();
  return { server, url, page, origins, errors, card };
}

const dumpOf = (objects: object[]) => writeFiles(scratchFolder(), [["dump.json", JSON.stringify(objects)]]);

test("the page follows the cluster live", async () => {
  await waitingUpdate(platform, "shop");
  const { server, url, page, origins, errors, card } = await open(
    `--kubeconfig=${platform.cluster.sandbox.kubeconfig}`,
  );
  await expect.poll(card("Diagnosis")).toContain("Operator shop is still at the old version 1.0.0");
  expect(await page.locator("h1").innerText()).toBe("Updating from 1.0.0 to 1.1.0");
  expect(await page.locator(".squares .waiting").count()).toBe(1);
  await addPod(platform, "shop", "shop", podStatuses.CrashLoop);
  await expect.poll(card("Diagnosis")).toContain("panic: no config");

  await platform.report("shop", "1.1.0");
  await expect.poll(card("Diagnosis")).toContain("all is well");
  expect(await card("Timeline")()).toMatch(
    /Run level 10 has \d+% of it, with the longest wait for ClusterOperator shop/,
  );
  expect(await card("Operators")()).toMatch(/shop\s+1\.1\.0\s+ready/);
  await expect.poll(card("History")).toMatch(/1\.1\.0.*completed.*1\.0\.0.*completed/s);
  await page.getByRole("combobox").selectOption("Install of 1.0.0");
  await expect.poll(() => page.locator('.span[data-type="critical"]').count()).toBe(1);
  await platform.cluster.admin.patch(
    { ...kinds.configMap, namespace: "shop", name: "late" },
    { data: { version: "x" } },
  );
  await expect.poll(card("Drift")).toContain("edited at data.version by someone-else");

  await platform.cluster.sandbox.stopApiServer();
  await expect.poll(() => page.getByRole("alert").innerText()).toContain("cannot reach the API server");
  await platform.cluster.sandbox.startApiServer();
  await expect.poll(card("Diagnosis")).toContain("all is well");
  expect([[...origins], errors]).toEqual([[new URL(url).origin], []]);

  server.kill("SIGINT");
  expect(await once(server, "close")).toEqual([0, null]);
  await expect.poll(() => page.getByRole("alert").innerText()).toContain("does not answer");
});

test("cluster text stays text in every part of the page", async () => {
  const object = { apiVersion: "v1", kind: "ConfigMap", name: hostile };
  const level = {
    runLevel: hostile,
    done: 0,
    total: 1,
    startedAt: ago(2),
    components: [{ name: hostile, done: 0, total: 1 }],
  };
  const verdict = {
    object,
    file: hostile,
    runLevel: hostile,
    state: "Failed",
    reason: "X",
    message: hostile,
    since: ago(1),
    holds: "Component",
  };
  const drift = [
    { object, change: "Edited", fields: [hostile], managers: [hostile], repairedAt: ago(1), repairMilliseconds: 1 },
  ];
  const { page, errors, card } = await open(
    "--from",
    dumpOf([
      clusterVersion([entry(hostile, 5)]),
      releaseState(hostile, { levels: [level], verdicts: [verdict], warnings: [hostile] }, { drift }),
      operator(hostile, hostile, [condition("Degraded", "True", hostile)]),
    ]),
  );
  for (const name of ["Diagnosis", "Timeline", "Plan", "Operators", "History", "Drift"])
    await expect.poll(card(name), { message: name }).toContain("<img src=x");
  expect(await page.locator("body img, body script").count()).toBe(0);
  expect([await page.evaluate("window.owned"), errors]).toEqual([undefined, []]);
});

test("800 objects fit the page, in light and dark", async () => {
  const components = Array.from({ length: 4 }, (_, index) => ({ name: `part-${index}`, done: 10, total: 20 }));
  const levels = Array.from({ length: 10 }, (_, index) => ({ runLevel: `${index}0`, done: 40, total: 80, components }));
  const { page } = await open(
    "--from",
    dumpOf([clusterVersion([entry("2.0.0", 5)]), releaseState("2.0.0", { levels })]),
  );
  await expect.poll(() => page.locator(".squares i").count()).toBe(800);
  expect(await page.locator(".squares .done").count()).toBe(400);
  const backgrounds = [];
  for (const [colorScheme, width] of [
    ["light", 1280],
    ["dark", 400],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    backgrounds.push(await page.evaluate("getComputedStyle(document.body).backgroundColor"));
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBeLessThanOrEqual(width);
  }
  expect(new Set(backgrounds).size).toBe(2);
});
