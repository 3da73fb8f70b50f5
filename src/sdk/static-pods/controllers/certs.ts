import { type TrackedNode, trackedNodes } from "../node-entries.ts";
import { certSyncerPod } from "../node-pods.ts";
import { describeMissing, findIn, missingInputs } from "../revisions.ts";
import { runChores } from "./chores.ts";
import type { Context } from "./context.ts";

const name = "CertSync";

/** Takes each change of the unrevisioned inputs to every node, with no revision and no restart. */
export function controlCerts(context: Context): void {
  const { operator, settings } = context;
  operator.controller({
    name,
    watches: [...context.rolloutWatches, ...context.storeWatches],
    async sync(_key, syncContext) {
      const store = context.store();
      const missing = missingInputs(store, settings.certs);
      if (missing.length > 0) throw new Error(describeMissing(settings.namespace, missing));
      // Versions and not digests, which would tell something of a Secret to whoever may read pods.
      const versions = settings.certs.map((cert) => findIn(store, cert.kind, cert.name)?.metadata.resourceVersion);
      const nodes = settings.certs.length > 0 ? trackedNodes(context.observe().rollout).filter(canSync) : [];
      const syncers = nodes.map((node) => certSyncerPod(settings, node, versions.join(",")));
      await runChores(context, name, syncers, syncContext);
    },
  });
}

/** An installer that has not ended may still write the older certificates that it has read, so a syncer comes after it. */
function canSync({ current, operand, installers }: TrackedNode): boolean {
  const installing = installers.some(({ phase }) => phase !== "Succeeded" && phase !== "Failed");
  return (current > 0 || operand !== undefined) && !installing;
}
