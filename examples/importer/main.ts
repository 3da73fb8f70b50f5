// Keeps the text at a URL, such as a CA bundle or an allow-list, in a ConfigMap: one for each Import resource.
import { kinds, parseWith, runOperator, stringAt } from "keelson/sdk";
import * as z from "zod";

const namespace = "example-importer";
const group = "examples.keelson.dev";
const largestBytes = 512 * 1024;
const specSchema = z.object({ url: z.url({ protocol: /^https?$/ }), intervalSeconds: z.int() });

async function download(url: string, signal: AbortSignal): Promise<string> {
  const response = await fetch(url, { signal });
  if (!response.ok) throw new Error(`the source answered ${response.status}`);
  const body: AsyncIterable<Uint8Array> | null = response.body;
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    if ((size += chunk.length) > largestBytes) throw new Error(`the source is larger than ${largestBytes} bytes`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

const relatedObjects = [{ group, resource: "imports", namespace, name: "" }];
const options = { name: "importer", namespace, relatedObjects, availableAfterFirstPass: true };

await runOperator(options, ({ client, controller, status, watch }) => {
  const imports = watch({ apiVersion: `${group}/v1`, kind: "Import", namespace });
  const maps = watch({ ...kinds.configMap, namespace, labelSelector: `${group}/import` });
  status.set("ImporterUpgradeable", true);

  controller({
    name: "Importer",
    for: imports,
    // The download has no time limit of its own. At the deadline `signal` aborts it, and the key is retried.
    deadlineMs: 15_000,
    concurrency: 4,
    async sync(key, { requeueAfter, signal }) {
      const source = imports.get(key);
      if (!source) return;
      const { url, intervalSeconds } = parseWith(specSchema, source["spec"], "spec");
      const content = await download(url, signal);
      requeueAfter(intervalSeconds * 1000);
      const old = maps.get(key);
      if (stringAt(old, "data", "content") === content) return;

      const { name, uid = "" } = source.metadata;
      const ownerReferences = [{ apiVersion: source.apiVersion, kind: source.kind, name, uid, controller: true }];
      const metadata = { name, namespace, labels: { [`${group}/import`]: "true" }, ownerReferences };
      const map = { ...kinds.configMap, metadata, data: { content } };
      // An apply would take over a ConfigMap of this name that is someone else's.
      await (old ? client.apply(map) : client.create(map));
    },
  });
});
