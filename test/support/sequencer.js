import { BaseSequencer } from "vitest/node";

/** Started late, one of these would still be running when all others have ended. Most of them wait out real timeouts. */
const slowest = [
  "integration/recovery/stale-watches",
  "integration/operator/sources",
  "integration/recovery/etcd-restore",
  "integration/recovery/status",
  "integration/recovery/lease",
  "integration/rollout/drift",
  "integration/rollout/ordering",
  "integration/sdk/status",
  "integration/rollout/repair",
  "integration/sdk/static-pods/rollout",
  "integration/sdk/static-pods/killed",
  "shared/addons",
  "tools/charts/helm",
  "tools/charts/fields",
  "tools/charts/deletion",
  "tools/charts/jobs",
  "tools/charts/preview",
  "unit/rollout/state/plan-state",
  "unit/kube/transport",
].map((name) => `/test/${name}.test.ts`);

function rank({ moduleId }) {
  const index = slowest.findIndex((path) => moduleId.endsWith(path));
  return index === -1 ? slowest.length : index;
}

export class SlowestFirst extends BaseSequencer {
  async sort(files) {
    // Each project's files stay together, since a worker is reused only for the next file of the same project.
    return (await super.sort(files)).toSorted(
      (a, b) => a.project.name.localeCompare(b.project.name) || rank(a) - rank(b),
    );
  }
}
