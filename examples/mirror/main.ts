// Copies the labelled ConfigMaps of its own namespace into every namespace that asks for them.
// Its config resource, the Mirror named "cluster", can pause it (Unmanaged) or take all copies away (Removed).
import { isDeepStrictEqual } from "node:util";
import { ApiError, kinds, type KubeObject, refOf, runOperator } from "keelson/sdk";

const namespace = "example-mirror";
const group = "examples.keelson.dev";
const copyLabel = `${group}/copy`;

const contentOf = ({ data, binaryData }: KubeObject) => ({ data, binaryData });

const mirror = { apiVersion: `${group}/v1`, kind: "Mirror" };

await runOperator({ name: "mirror", namespace, config: mirror, availableAfterFirstPass: true }, (operator) => {
  const { client, config, events, status, watch } = operator;
  const originals = watch({ ...kinds.configMap, namespace, labelSelector: `${group}/original=true` });
  const copies = watch({ ...kinds.configMap, labelSelector: copyLabel });
  const receivers = watch({ ...kinds.namespace, labelSelector: `${group}/receives=true`, metadataOnly: true });
  status.set("CopierUpgradeable", true);

  /** Tells whether the copy is in place. A ConfigMap of the same name that is no copy is left alone. */
  async function copy(original: KubeObject, target: string): Promise<boolean> {
    const { name } = original.metadata;
    const existing = copies.get(`${target}/${name}`);
    if (existing) {
      if (!isDeepStrictEqual(contentOf(existing), contentOf(original)))
        await client.replace({ ...existing, ...contentOf(original) });
      return true;
    }
    try {
      const metadata = { name, namespace: target, labels: { [copyLabel]: "true" } };
      await client.create({ ...kinds.configMap, metadata, ...contentOf(original) });
      return true;
    } catch (error) {
      if (!(error instanceof ApiError && error.reason === "AlreadyExists")) throw error;
      events.warning("NameTaken", `${target} has a ConfigMap ${name} of its own`, refOf(original));
      return false;
    }
  }

  operator.controller({
    name: "Copier",
    for: receivers,
    watches: [originals, { watch: copies, keys: ({ metadata }) => [metadata.namespace ?? ""] }],
    runWhen: ["Managed", "Force", "Removed"],
    concurrency: 4,
    async sync(target, { requeueAfter }) {
      const receiver = receivers.get(target);
      const receives = receiver && !receiver.metadata.deletionTimestamp && config?.managementState() !== "Removed";
      const wanted = receives && target !== namespace ? originals.list() : [];
      for (const original of wanted) if (!(await copy(original, target))) requeueAfter(60_000);
      for (const each of copies.list()) {
        const { name, namespace: place, uid } = each.metadata;
        if (place === target && !wanted.some(({ metadata }) => metadata.name === name))
          await client.delete(refOf(each), { uid });
      }
    },
  });
});
