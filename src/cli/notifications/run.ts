import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { kinds, releaseStateRef } from "../../api/kinds.ts";
import {
  clusterNameAnnotation,
  parseWebhookUrl,
  testAnnotation,
  webhookSecretRef,
  type WebhookStatus,
  webhookWarning,
} from "../../api/notifications.ts";
import { parseReleaseState } from "../../api/release-state.ts";
import { codeOf, messageOf } from "../../api/text.ts";
import { leaseRefOf } from "../../explain/lease.ts";
import type { KubeClient } from "../../kube/client.ts";
import { watchUntil } from "../../updates/client/watch-until.ts";
import { decodeText } from "../../yaml/decode.ts";
import { type ClusterOptions, describeCluster, withKeelson } from "../cluster.ts";
import { say } from "../output.ts";

type Options = ClusterOptions & { urlFile?: string; clusterName?: string; test?: boolean; clear?: boolean };

const testTimeoutMs = 60_000;
const noWebhook = 'No webhook is set: "keelson notifications --url-file FILE" sets one';

export async function runNotifications(options: Options): Promise<void> {
  const { urlFile, clusterName, clear } = options;
  const url = urlFile === undefined ? undefined : await readUrl(urlFile);
  await withKeelson(options, async (client) => {
    const state = await client.get(releaseStateRef);
    const { namespace = "" } = leaseRefOf(state);
    const ref = webhookSecretRef(namespace);
    if (clear) return say((await client.delete(ref)) ? "Removed the webhook." : "No webhook was set.");
    const exists = (await client.get(ref, { metadataOnly: true })) !== undefined;
    const test = url || options.test ? randomUUID() : undefined;
    if (!test && clusterName === undefined)
      return say(exists ? describe(parseReleaseState(state).status.webhook) : `${noWebhook}.`);
    if (!exists && !url) throw new Error(noWebhook);

    if (url) say(`Setting the webhook of ${describeCluster(client)}`);
    const annotations = {
      ...(test && { [testAnnotation]: test }),
      ...(clusterName && { [clusterNameAnnotation]: clusterName }),
    };
    const data = url && { url: Buffer.from(url.href).toString("base64") };
    if (!exists) await client.create({ ...kinds.secret, metadata: { namespace, name: ref.name, annotations }, data });
    else {
      const removed = clusterName === "" && { [clusterNameAnnotation]: null };
      await client.patch(ref, { metadata: { annotations: { ...annotations, ...removed } }, data });
    }
    if (test) await awaitTest(client, test);
    say(test ? "The operator has delivered a test notification." : "Changed the cluster's name in notifications.");
  });
}

/** No error quotes `path`, which may be the URL itself by mistake. */
async function readUrl(path: string): Promise<URL> {
  if (path.includes("://")) throw new Error('--url-file takes a file that holds the URL, or "-" for standard input');
  const bytes = await (path === "-" ? buffer(process.stdin) : readFile(path)).catch((error: unknown) => {
    throw new Error(`cannot read the file of --url-file: ${codeOf(error)}`);
  });
  try {
    return parseWebhookUrl(decodeText(bytes));
  } catch (error) {
    throw new Error(`the content of --url-file cannot be used: ${messageOf(error)}`, { cause: error });
  }
}

function describe(status: WebhookStatus | undefined): string {
  return webhookWarning(status) ?? `A webhook is set. Notifications waiting: ${status?.pending?.length ?? 0}.`;
}

async function awaitTest(client: KubeClient, test: string): Promise<void> {
  let status: WebhookStatus | undefined;
  const result = await watchUntil(client, { timeoutMs: testTimeoutMs, onDisconnected: () => {} }, (watch) => {
    const cache = watch(releaseStateRef);
    return () => (status = parseReleaseState(cache.get(releaseStateRef)).status.webhook)?.tested === test;
  });
  if (result === "TimedOut")
    throw new Error('the webhook is set, but the operator has not tested it: see "keelson status"');
  if (status?.failure) throw new Error(`the webhook is set, but the test failed: ${status.failure.message}`);
}
