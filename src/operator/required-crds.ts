import { clusterOperatorCrd, clusterVersionCrd, releaseStateCrd } from "../api/crds.ts";
import { objectsAt, sameJson } from "../api/json.ts";
import { kinds } from "../api/kinds.ts";
import { type KindRef, type KubeObject, refOf } from "../api/object.ts";
import { messageOf } from "../api/text.ts";
import type { KubeClient } from "../kube/client.ts";
import { ApiError } from "../kube/errors.ts";
import type { Logger } from "../kube/log.ts";
import { WorkQueue } from "../kube/queue.ts";

/** `ensure` returns whether it wrote the CRD. */
type RequiredCrd = { kind: KindRef; ensure: () => Promise<boolean> };

/**
 * Installs the CRDs that Keelson needs. ReleaseState's is kept up to date. The other two are created only if they are
 * missing and not in the release, since anyone else's version of them takes precedence.
 */
export function ensureRequiredCrds(
  client: KubeClient,
  log: Logger,
  signal: AbortSignal,
  isProvided: (kind: KindRef) => boolean,
): void {
  const ifMissing = (kind: KindRef, make: () => KubeObject): RequiredCrd => ({
    kind,
    ensure: async () => !isProvided(kind) && !(await client.discovery.resolve(kind)) && createIfMissing(client, make()),
  });
  const required = [
    { kind: kinds.releaseState, ensure: () => ensureReleaseStateCrd(client) },
    ifMissing(kinds.clusterVersion, clusterVersionCrd),
    ifMissing(kinds.clusterOperator, clusterOperatorCrd),
  ];
  const queue = new WorkQueue({
    concurrency: required.length,
    budget: client.budget,
    run: async (name) => {
      const entry = required.find(({ kind }) => kind.kind === name);
      if (!entry || !(await entry.ensure())) return;
      log.info({ kind: name }, "installed a CRD that Keelson needs");
    },
    onFailure: (kind, { error, failures }) => {
      const level = failures > 3 ? "warn" : "debug";
      log[level]({ kind, error: messageOf(error) }, "cannot install a CRD that Keelson needs; retrying");
    },
  });
  for (const { kind } of required) {
    const unsubscribe = client.discovery.subscribe(kind, () => queue.add(kind.kind));
    signal.addEventListener("abort", unsubscribe);
    queue.add(kind.kind);
  }
  signal.addEventListener("abort", () => void queue.stop());
}

/** Gives ReleaseState this program's schema, whoever wrote another. Returns whether that took a write. */
export async function ensureReleaseStateCrd(client: KubeClient): Promise<boolean> {
  const crd = releaseStateCrd();
  const schemas = (one: KubeObject | undefined): unknown =>
    objectsAt(one, "spec", "versions").map(({ schema }) => schema);
  if (sameJson(schemas(await readCrd(client, crd)), schemas(crd))) return false;
  await client.apply(crd, { metadataOnly: true });
  return true;
}

async function createIfMissing(client: KubeClient, crd: KubeObject): Promise<boolean> {
  if (await readCrd(client, crd)) return false;
  await client.create(crd, { metadataOnly: true });
  return true;
}

async function readCrd(client: KubeClient, crd: KubeObject): Promise<KubeObject | undefined> {
  const live = await client.get(refOf(crd));
  if (live?.metadata.deletionTimestamp) throw new ApiError(409, "it is still being deleted");
  return live;
}
