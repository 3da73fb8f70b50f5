import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { kinds } from "../../../src/api/kinds.ts";
import { webhookSecretRef } from "../../../src/api/notifications.ts";
import { Notifier } from "../../../src/operator/notifications/notifier.ts";
import { serve } from "../../support/http.ts";
import { usePlatform } from "../../support/operator.ts";
import { configMap, scratchFolder, writeFiles, writeRelease } from "../../support/releases.ts";

const platform = usePlatform();
const { cluster, succeed } = platform;
const namespace = "openshift-cluster-version";
const receive = (answer) =>
  serve((request, response) => void json(request).then((body) => answer(body, request, response)));
const release = (version: string) =>
  writeRelease({ version, files: { "0000_10_a_a.yaml": [configMap("default", "told", { version })] } });

test("an update is told once and in order, across an outage of the receiver and a kill", async () => {
  const received: any[] = [];
  const receiver = await receive((body, request, response) => {
    if (request.url === "/s3cret-up") received.push(body);
    response.writeHead(request.url === "/s3cret-up" ? 200 : 503, { "retry-after": "3000" }).end(request.url);
  });
  const urlFile = (path: string) => join(writeFiles(scratchFolder(), [["url", `${receiver.url}${path}\r\n`]]), "url");
  onTestFinished(() => cluster.admin.delete(webhookSecretRef(namespace)).then(() => {}));
  await platform.install(release("1.0.0"));
  expect(
    await platform.run("notifications", "--url-file", urlFile("/s3cret-down"), "--cluster-name=prod"),
  ).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("the test failed: the receiver answered 503"),
  });

  const next = release("1.1.0");
  const first = await platform.restartFrom(next);
  await platform.expectCompleted("1.1.0");
  expect(await succeed("status")).toMatch(/Warning: Notifications cannot be delivered .*\(2 waiting\).* 503/);
  expect(await platform.condition("Failing")).toMatchObject({ status: "False" });
  const reasons = async () => (await cluster.admin.list({ ...kinds.event, namespace })).items.map((one) => one.reason);
  await expect.poll(reasons).toEqual(expect.arrayContaining(["UpdateStarted", "UpdateCompleted"]));
  expect(JSON.stringify([first.lines, await platform.state()])).not.toContain("s3cret");

  await first.stop("SIGKILL");
  await platform.deleteLease();
  platform.start(next);
  await succeed("notifications", "--url-file", urlFile("/s3cret-up"));
  await expect.poll(async () => (await platform.state()).webhook).toEqual({ tested: expect.any(String) });
  const sender = { id: (await platform.clusterVersion()).spec.clusterID, name: "prod" };
  expect(received).toMatchObject([
    { event: "Test" },
    { event: "UpdateStarted", cluster: sender, text: "prod: The update from 1.0.0 to 1.1.0 has started." },
    { event: "UpdateCompleted", format: 1, version: "1.1.0", previousVersion: "1.0.0" },
  ]);
  expect((await reasons()).filter((reason) => reason === "UpdateStarted")).toHaveLength(1);
});

test("a full queue drops the oldest and says so, and a failed delivery is repeated with the same ID", async () => {
  const received: any[] = [];
  const receiver = await receive((body, _request, response) => {
    response.writeHead(received.push(body) === 1 ? 429 : 200, { "retry-after": "1" }).end();
  });
  const metadata = { namespace: "default", name: "keelson-webhook" };
  await cluster.admin.create({ ...kinds.secret, metadata, stringData: { url: receiver.url } });
  const context: any = { client: cluster.admin, log: cluster.log, options: metadata, inputs: new Map(), enqueue() {} };
  const notifier = new Notifier(context, undefined, async () => {});
  onTestFinished(() => notifier.stop());
  const ids = Array.from({ length: 53 }, (_, index) => String(index));
  notifier.add(ids.map((id): any => ({ id, message: id, time: new Date().toISOString() })));
  await expect.poll(() => notifier.saved).toEqual({ webhook: undefined });
  expect(received.map(({ id }) => id)).toEqual(["3", ...ids.slice(3)]);
  expect(received.slice(1, 3)).toMatchObject([{ dropped: 3, text: expect.stringContaining(": 3.") }, { dropped: 0 }]);
});
