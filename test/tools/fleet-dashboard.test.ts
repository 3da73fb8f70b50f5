import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { clusterPages } from "../../src/cli/fleet/dashboard/pages.ts";
import { fleetViewOf } from "../../src/cli/fleet/dashboard/run.ts";
import { fleetStates } from "../../src/fleet/row.ts";
import { fleetStatus } from "../../src/fleet/status.ts";
import { connect } from "../../src/kube/client.ts";
import { accessibilityProblems, hiddenText, useDashboard } from "../support/browser.ts";
import { contextEntries, writeKubeconfig } from "../support/fleet.ts";
import { usePlatform } from "../support/operator.ts";
import { configMap, writeRelease } from "../support/releases.ts";
import { inShell } from "../support/shell.ts";

const platform = usePlatform();
const open = useDashboard();
const awkward = "arn:aws:eks:eu-west-1:1:cluster/<img src=x> it's #1&2";

test("the fleet's page follows its clusters, and leads to the page of each", async () => {
  await platform.install(
    writeRelease({ version: "1.0.0", files: { "0000_10_a_a.yaml": [configMap("default", "a")] } }),
  );
  const proxy = await platform.startProxy();
  const entries = [
    contextEntries("..", proxy.kubeconfig),
    contextEntries(awkward, platform.cluster.sandbox.kubeconfig),
  ];
  const { server, url, page, origins, errors, card } = await open(
    "--fleet",
    `--kubeconfig=${writeKubeconfig(entries)}`,
  );
  await expect.poll(() => page.title()).toBe("Healthy · 2 clusters · Keelson");

  const link = (name: string) => page.getByRole("table").getByRole("link", { name, exact: true });
  await link("..").click();
  await expect.poll(() => page.title()).toMatch(/^Healthy · \.\. · /);
  await page.getByRole("link", { name: "All clusters" }).click();
  proxy.setRule(() => ({ status: 500 }));
  proxy.cutConnections();
  await expect.poll(card("Causes")).toMatch(/Unreachable.*\.\./s);

  await platform.succeed("suspend", "--reason=repairs");
  await link(awkward).press("Enter");
  await expect.poll(() => page.locator(".breadcrumb strong").innerText()).toBe(awkward);
  await page.locator(".squares a").click();
  expect(await page.getByRole("dialog").innerText()).toMatch(/keelson status --kubeconfig=\S+ --context='arn/);
  // This kubeconfig has no current context, so only the command's own flags can find the cluster.
  const command = await page.locator("#diagnosis .command", { hasText: "keelson resume" }).textContent();
  await inShell("sh", ["-c", command!]);
  await page.getByRole("link", { name: "All clusters" }).click();
  await expect.poll(() => page.getByRole("row", { name: awkward }).innerText()).toContain("Healthy");
  expect([[...origins], errors, await page.locator("img").count()]).toEqual([[new URL(url).origin], [], 0]);

  server.kill("SIGINT");
  expect(await once(server, "close")).toEqual([0, null]);
  await expect.poll(() => page.getByRole("alert").innerText()).toMatch(/^Stale since .* does not answer/);
  expect(await page.title()).toMatch(/^Stale · /);
});

test("a cluster is watched only while its page asks, and again when it is opened again", async () => {
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const ends: AbortSignal[] = [];
  const cluster = {
    name: "a",
    labels: {},
    connect: (options) => (
      ends.push(options.signal),
      connect({ kubeconfig: platform.cluster.sandbox.kubeconfig }, undefined, options)
    ),
  };
  const pageOf = clusterPages(stop.signal, 100);
  await Promise.all([pageOf(cluster), pageOf(cluster)]);
  await expect.poll(() => ends.map(({ aborted }) => aborted)).toEqual([true]);
  await pageOf(cluster);
  expect(ends).toHaveLength(2);
});

test("1,000 clusters can be filtered by keyboard, and the page is accessible at any width and in both themes", async () => {
  const readings = Array.from({ length: 1000 }, (_, index) => {
    const state = fleetStates[index % 8]!;
    const name = index === 0 ? awkward : `shop-${index}`;
    return {
      row: { name, state, version: "1.0.0", target: "1.1.0", channel: "stable", summary: `It is ${state}` },
      key: "",
    };
  });
  let view = fleetViewOf(fleetStatus(readings), 1000);
  const { page, card } = await open(
    "--fleet",
    `--kubeconfig=${writeKubeconfig([contextEntries("a", platform.cluster.sandbox.kubeconfig)])}`,
  );
  await page.route("**/view.json", (route) => route.fulfill({ json: view }));
  const rows = () => page.locator("tbody tr").count();
  await expect.poll(rows).toBe(1000);
  await page.locator(".causes button").first().press("Enter");
  await expect.poll(rows).toBe(125);
  await page.keyboard.press("Tab");
  await page.keyboard.type("SHOP-99");
  await expect.poll(card("Clusters")).toMatch(/1 of 1000 clusters.*shop-992/s);
  await page.locator(".chips button", { hasText: "Clear" }).press("Enter");

  // axe takes long for each row.
  view = fleetViewOf(fleetStatus(readings.slice(0, 8)), 1000);
  await expect.poll(rows).toBe(8);
  for (const [colorScheme, width] of [
    ["light", 1360],
    ["dark", 360],
  ] as const) {
    await Promise.all([page.emulateMedia({ colorScheme }), page.setViewportSize({ width, height: 800 })]);
    expect([await accessibilityProblems(page), await hiddenText(page)]).toEqual([[], []]);
  }
});
