import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { loadPayload, prepareCluster } from "../../bench/prepare.ts";
import { World } from "../../bench/world.ts";
import { kinds, releaseStateRef } from "../../src/api/kinds.ts";
import { accessibilityProblems, hiddenText, useDashboard } from "../support/browser.ts";
import { useCluster } from "../support/cluster.ts";
import { type KeelsonProcess, spawnKeelson } from "../support/operator.ts";
import { slowly } from "../tools/takeover-cluster.ts";

// For the functions that run in the page.
declare const document: any, scrollY: number;

const cluster = useCluster();
const openDashboard = useDashboard();
const ending = new AbortController();
let keelson: KeelsonProcess;
let total: number;

const name = "kube-controller-manager-operator";
const deployment = { ...kinds.deployment, namespace: `openshift-${name}`, name };
const key = `Deployment.apps openshift-${name}/${name}`;

// OpenShift's release, in an install that waits for the operator "ingress" alone.
beforeAll(async () => {
  const { admin, sandbox } = cluster;
  const payload = await loadPayload(fileURLToPath(new URL("../../../shared/payloads/ocp-a", import.meta.url)));
  await prepareCluster(admin, payload);
  new World(admin, ending.signal).moveTo(payload, "ingress");
  keelson = spawnKeelson(payload.dir, { kubeconfig: sandbox.kubeconfigFor("operator"), args: ["--takeover"] });
  const states = async () => ((await admin.get(releaseStateRef)) as any)?.status?.rollout?.objects?.states;
  await vi.waitUntil(async () => /^d+[wf]d+$/.test(await states()), slowly);
  total = (await states()).length;
}, slowly.timeout);
afterAll(async () => {
  ending.abort();
  await keelson?.stop("SIGKILL");
});

async function open() {
  const opened = await openDashboard(`--kubeconfig=${cluster.sandbox.kubeconfig}`);
  const { page } = opened;
  await page.locator(".squares").first().waitFor();
  const refreshed = async () => {
    await page.waitForResponse("**/view.json");
    await page.waitForResponse("**/view.json");
  };
  const results = () => page.locator(".results li a").allInnerTexts();
  return { ...opened, refreshed, results, panel: page.locator("[role=dialog]") };
}

test("an object is found by search and filters, and the address keeps them through a reload, Back and Forward", async () => {
  const { page, panel, results, refreshed, errors } = await open();
  expect([total, await page.locator(".squares a").count()]).toEqual([769, 769]);
  expect(await page.title()).toMatch(/^(Progressing|Blocked|Failing) · Installing 4\.21\.0/);

  const search = page.locator("input[type=search]");
  await search.pressSequentially("0000_25 KUBE-CONTROLLER");
  await refreshed();
  expect(await search.evaluate((input) => input === document.activeElement)).toBe(true);
  await page.locator(".search select").first().selectOption("Deployment.apps");
  await expect.poll(results).toEqual([`Deployment openshift-${name}/${name}`]);
  expect(await page.locator(".squares a").count()).toBe(1);
  await page.locator(".results li a").click();
  await page.reload();
  expect(await panel.innerText()).toMatch(/Done.*0000_25_kube-controller-manager-operator_\S+\s+Run level\s+25/s);
  expect(await search.inputValue()).toBe("0000_25 KUBE-CONTROLLER");

  await page.goBack();
  await panel.waitFor({ state: "detached" });
  await page.goBack();
  await expect.poll(async () => (await results()).length).toBeGreaterThan(1);
  await page.goForward();
  await page.goForward();
  await panel.waitFor();
  await page.goto(await panel.getByText("Link to this object").evaluate((link: any) => link.href));
  await expect.poll(() => search.inputValue()).toBe("");
  expect(await page.title()).toContain(key);
  expect(errors).toEqual([]);
});

test("the keyboard reaches and opens a square, and a refresh moves neither the focus nor the page", async () => {
  const { page, panel, refreshed } = await open();
  const squares = await page.locator(".squares a").evaluateAll((all) => all.map((one) => one.ariaLabel));
  const place = () => page.evaluate(() => ({ focus: document.activeElement!.ariaLabel, scrollY }));
  await page.locator("nav button", { hasText: "Plan" }).press("Enter");
  for (const pressed of ["Tab", "ArrowRight", "ArrowRight", "ArrowLeft"]) await page.keyboard.press(pressed);
  const before = await place();
  expect(before.focus).toBe(squares[1]);
  expect(before.scrollY).toBeGreaterThan(0);
  await page.keyboard.press("Enter");
  expect(`${(await panel.locator("h2").textContent())!}: done`).toBe(squares[1]);
  await page.keyboard.press("Escape");
  await panel.waitFor({ state: "detached" });
  await refreshed();
  expect(await place()).toEqual(before);
});

test("on a phone nothing is cut off, not even a two-field edit, and sections and squares answer to a tap", async () => {
  const live: any = await cluster.admin.get(deployment);
  const [container] = live.spec.template.spec.containers;
  container.image = "127.0.0.1:1/other";
  container.resources.requests.memory = "77Mi";
  await cluster.admin.replace(live);
  const { page, panel, card } = await open();
  const path = `spec.template.spec.containers[${name}]`;
  const repair = `edited at ${path}.image, ${path}.resources.requests.memory by someone-else`;
  await expect.poll(card("Drift")).toContain(repair);
  expect(await hiddenText(page)).toEqual([]);

  await page.setViewportSize({ width: 360, height: 740 });
  await page.locator("nav button", { hasText: "Operators" }).tap();
  const [bar, heading] = [await page.locator("nav").boundingBox(), await page.locator("#operators h2").boundingBox()];
  expect(heading!.y - (bar!.y + bar!.height)).toSatisfy((gap: number) => gap >= 0 && gap < 60);
  const square = page.locator(`.squares a[aria-label^="${key}:"]`);
  expect((await square.boundingBox())!.width).toBeGreaterThanOrEqual(24);
  await square.tap();
  expect(await panel.innerText()).toContain(repair);
  expect(await hiddenText(page)).toEqual([]);
  expect(await accessibilityProblems(page)).toEqual([]);
});
