import { once } from "node:events";
import { expect, test } from "vitest";
import { kinds } from "../../src/api/kinds.ts";
import { encodeObjects } from "../../src/api/object-list.ts";
import { objectStates } from "../../src/explain/objects/object.ts";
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
import { listed, publishing, verdictOn } from "../unit/explain/objects/published.ts";
import { accessibilityProblems, contrast, hiddenText, useDashboard } from "../support/browser.ts";
import { usePlatform } from "../support/operator.ts";
import { scratchFolder, writeFiles } from "../support/releases.ts";

// For the functions that run in the page.
declare const getComputedStyle: any;

const platform = usePlatform();
const open = useDashboard();

const dumpOf = (objects: object[]) => writeFiles(scratchFolder(), [["dump.json", JSON.stringify(objects)]]);

test("the page follows the cluster live", async () => {
  await waitingUpdate(platform, "shop");
  const { server, url, page, origins, errors, card } = await open(
    `--kubeconfig=${platform.cluster.sandbox.kubeconfig}`,
  );
  await expect.poll(card("Diagnosis")).toContain("Operator shop is updating");
  expect(await page.locator("h1").innerText()).toBe("Updating from 1.0.0 to 1.1.0");
  expect(await page.title()).toBe("Progressing · Updating from 1.0.0 to 1.1.0 · Keelson");
  await page.getByRole("link", { name: "ConfigMap shop/late: queued" }).click();
  const panel = () => page.getByRole("dialog").innerText();
  await page.getByRole("dialog").getByRole("link", { name: "ClusterOperator" }).first().click();
  await expect.poll(panel).toMatch(/^ClusterOperator\S+\s+shop\s.*Waiting/s);
  await addPod(platform, "shop", "shop", podStatuses.CrashLoop);
  await expect.poll(card("Diagnosis")).toContain("panic: no config");

  await platform.report("shop", "1.1.0");
  await expect.poll(card("Diagnosis")).toContain("all is well");
  await expect.poll(panel).toContain("Done");
  await page.keyboard.press("Escape");
  expect(await card("Timeline")()).toMatch(
    /Run level 10 has \d+% of it, with the longest wait for ClusterOperator shop/,
  );
  expect(await card("Operators")()).toMatch(/shop\s+1\.1\.0\s+ready/);
  await expect.poll(card("History")).toMatch(/1\.1\.0.*completed.*1\.0\.0.*completed/s);
  await page.locator("#timeline select").selectOption("Install of 1.0.0");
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
  expect(await page.title()).toMatch(/^Stale · /);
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
  const { names } = encodeObjects([{ ref: object, file: hostile, component: hostile, stage: 0, level: 0 }]);
  const objects = { format: 1, names, states: "f" };
  const { page, errors, card } = await open(
    "--from",
    dumpOf([
      clusterVersion([entry(hostile, 5)]),
      releaseState(hostile, { levels: [level], verdicts: [verdict], warnings: [hostile], objects }, { drift }),
      operator(hostile, hostile, [condition("Degraded", "True", hostile)]),
    ]),
  );
  await page.getByRole("searchbox").fill("<img");
  await page.locator(".squares a").click();
  expect(await page.getByRole("dialog").innerText()).toContain("<img src=x");
  for (const name of ["Diagnosis", "Objects", "Timeline", "Plan", "Operators", "History", "Drift"])
    await expect.poll(card(name), { message: name }).toContain("<img src=x");
  expect(await page.locator("body img, body script").count()).toBe(0);
  expect([await page.evaluate("window.owned"), errors]).toEqual([undefined, []]);
});

test("every state can be told without colour, and has enough contrast, in light and dark", async () => {
  const steps = Array.from({ length: 10 }, (_, index) => listed(`object-${index}`, index === 6 ? "20" : "10", "shop"));
  const verdicts = [{ state: "Failed" }, {}, { reason: "Suspended" }].map((more, at) => verdictOn(steps[at], more));
  const levels = ["10", "20"].map((runLevel) => ({ runLevel, done: 1, total: 9, startedAt: ago(2) }));
  const cluster = publishing(steps, "fwwpqddon?", { levels, verdicts, warnings: ["a warning"] });
  const { page } = await open("--from", dumpOf([...cluster, operator("dns", "2.0.0")]));
  await page.locator(".squares a").first().click();
  await page.locator(".remarks summary").press("Enter");
  const backgrounds = [];
  for (const [colorScheme, width] of [
    ["light", 1280],
    ["dark", 360],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    backgrounds.push(await page.evaluate("getComputedStyle(document.body).backgroundColor"));
    expect([await accessibilityProblems(page), await hiddenText(page)]).toEqual([[], []]);
    // axe-core cannot judge what the panel covers, nor what is not text.
    await page.keyboard.press("Escape");
    expect(await accessibilityProblems(page)).toEqual([]);
    const card = await page.locator("#plan").evaluate((plan) => getComputedStyle(plan).backgroundColor);
    const squares = await page.locator(".squares a").evaluateAll((all) =>
      all.map((square) => {
        const { borderColor, borderStyle, backgroundColor, backgroundImage } = getComputedStyle(square);
        const fill = [backgroundColor === borderColor, backgroundImage !== "none"];
        return { borderColor, shape: [borderStyle, fill, getComputedStyle(square, "::before").content].join() };
      }),
    );
    expect(new Set(squares.map(({ shape }) => shape)).size).toBe(Object.keys(objectStates).length);
    for (const { borderColor } of squares) expect(contrast(borderColor, card)).toBeGreaterThanOrEqual(3);
    await page.goBack();
  }
  expect(new Set(backgrounds).size).toBe(2);
});
