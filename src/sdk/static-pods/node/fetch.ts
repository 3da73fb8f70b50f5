import { isJsonObject, valueAt } from "../../../api/json.ts";
import { kinds } from "../../../api/kinds.ts";
import type { KubeObject } from "../../../api/object.ts";
import { messageOf } from "../../../api/text.ts";
import { isOutage, retry } from "../../../kube/backoff.ts";
import type { KubeClient } from "../../../kube/client.ts";
import type { Logger } from "../../../kube/log.ts";
import { describeInput, type Input } from "../inputs.ts";
import { atRevision, parseInstallerName } from "../names.ts";
import type { Bundle } from "./bundles.ts";

export type Source = { client: KubeClient; namespace: string; log: Logger; signal: AbortSignal };

/** Reads the inputs, or with `revision` their copies. Only optional ones may be absent. */
export function fetchBundles(source: Source, inputs: Input[], revision?: number): Promise<Bundle[]> {
  const { client, namespace, signal } = source;
  const bundles = inputs.map(async (input): Promise<Bundle> => {
    const name = revision === undefined ? input.name : atRevision(input.name, revision);
    const what = `${describeInput({ ...input, name })} in ${namespace}`;
    const object = await patiently(source, what, () =>
      client.get({ ...kinds[input.kind], namespace, name }, { signal }),
    );
    if (!object && !input.optional) throw new Error(`required ${what} does not exist`);
    return { kind: input.kind, name: input.name, entries: object && entriesOf(object) };
  });
  return Promise.all(bundles);
}

export async function giveWayToNewer(source: Source, nodeName: string, revision: number): Promise<void> {
  const { client, namespace, signal } = source;
  const selection = {
    ...kinds.pod,
    namespace,
    labelSelector: "app=installer",
    fieldSelector: `spec.nodeName=${nodeName}`,
  };
  const { items } = await patiently(source, "the installer pods", () =>
    client.list(selection, { metadataOnly: true, signal }),
  );
  const newer = items.find(({ metadata }) => (parseInstallerName(metadata.name, nodeName)?.revision ?? 0) > revision);
  if (newer) throw new Error(`giving way to ${newer.metadata.name}, which installs a newer revision`);
}

/** The operand may be the API server itself, so an outage is waited out. */
async function patiently<T>({ log, signal }: Source, what: string, read: () => Promise<T>): Promise<T> {
  let last: unknown;
  try {
    return await retry(read, signal, (error) => {
      last = error;
      if (!isOutage(error)) throw error;
      log.warn({ what, error: messageOf(error) }, "reading failed; retrying");
    });
  } catch (error) {
    throw new Error(`cannot read ${what}: ${messageOf(last ?? error)}`, { cause: error });
  }
}

/** The bytes under each key of a ConfigMap or Secret. It is a Map because `__proto__` is a legal key. */
function entriesOf(object: KubeObject): Map<string, Buffer> {
  const field = (name: string, encoding: BufferEncoding): [string, Buffer][] => {
    const data = valueAt(object, name);
    return Object.entries(isJsonObject(data) ? data : {}).map(([key, value]) => [
      key,
      Buffer.from(typeof value === "string" ? value : "", encoding),
    ]);
  };
  return new Map([...field("data", object.kind === "Secret" ? "base64" : "utf8"), ...field("binaryData", "base64")]);
}
