import { withExemption } from "../api/exemptions.ts";
import { unexpired } from "../api/expiry.ts";
import { objectsAt } from "../api/json.ts";
import { groupOf, type ObjectRef } from "../api/object.ts";
import { parseReleaseState } from "../api/release-state.ts";
import { appliedManifests } from "../desired/values/revisions.ts";
import { Rollout } from "../rollout/rollout.ts";
import { editSpec } from "../updates/edit-spec.ts";
import { ImageCheck } from "./acceptance/image-check.ts";
import { Preflight } from "./acceptance/preflight.ts";
import { AvailableUpdates } from "./available-updates.ts";
import type { OperatorContext } from "./context.ts";
import { HelmSurvey } from "./helm-survey.ts";
import { Notifier } from "./notifications/notifier.ts";
import { PodSymptoms } from "./pod-symptoms.ts";
import { ReleaseResolver } from "./releases/resolver.ts";
import { RollbackSurveyor } from "./rollback-survey.ts";
import { SpecBackup } from "./spec-backup.ts";
import { StatusEvents } from "./status/events.ts";
import { operatorSettings } from "./status/operator-settings.ts";
import { StatusStore } from "./status/store.ts";
import { StatusWriter } from "./status/writer.ts";
import { Suspensions } from "./suspensions.ts";
import { Values } from "./values/values.ts";
import { WriteGuard } from "./write-guard.ts";

/** The stateful parts of the reconciler. Each owns its state, and calls `enqueue` when that changes. */
export type Parts = {
  rollout: Rollout;
  guard: WriteGuard;
  releases: ReleaseResolver;
  preflight: Preflight;
  images: ImageCheck;
  values: Values;
  helm: HelmSurvey;
  surveyor: RollbackSurveyor;
  updates: AvailableUpdates;
  spec: SpecBackup;
  suspensions: Suspensions;
  status: StatusStore;
  writer: StatusWriter;
  events: StatusEvents;
  notifier: Notifier;
  pods: PodSymptoms;
};

/** Creates the parts from the status that the previous leader left, and connects them. */
export function createParts(context: OperatorContext): Parts {
  const { options, client, inputs, log, enqueue } = context;
  const saved = parseReleaseState(inputs.get("state")).status;
  const events = new StatusEvents(log, context.events);
  const guard = new WriteGuard(inputs);
  const spec = new SpecBackup(context);
  const releases: ReleaseResolver = new ReleaseResolver(context, saved, (one) =>
    appliedManifests(values.accepted, one),
  );
  const writer = new StatusWriter(client, inputs, () => spec.createReleaseState());
  const status: StatusStore = new StatusStore(writer, saved, () => ({
    ...rollout.saved,
    ...releases.saved,
    ...helm.saved,
    ...notifier.saved,
    ...suspensions.saved,
    ...surveyor.saved,
    lease: `${options.namespace}/${options.leaseName}`,
    operator: operatorSettings(options),
  }));
  const notifier: Notifier = new Notifier(context, saved.webhook, () => status.save());
  const helm: HelmSurvey = new HelmSurvey(context, saved.fromHelm ?? [], status);
  const surveyor: RollbackSurveyor = new RollbackSurveyor(context, status, () => releases.readEarlier());
  const exempt = async (ref: ObjectRef, fields: string[]): Promise<void> => {
    const { kind, namespace, name } = ref;
    const added = { group: groupOf(ref) || undefined, kind, namespace, name, fields };
    await editSpec(client, ({ exemptions = [] }) => ({ exemptions: withExemption(exemptions, added) }));
    events.exempted(ref, fields);
  };
  const passPoint = async (image: string, id: string): Promise<void> => {
    await status.passPoint(image, id);
    // The write that accepted a rollback may have been stored with no answer.
    await inputs.reread("clusterVersion");
    const [head] = objectsAt(inputs.get("clusterVersion"), "status", "history");
    if (head && head["image"] !== image) throw new Error("another release has been accepted meanwhile");
  };
  const findEarlier = releases.findStoredManifest;
  const rollout: Rollout = new Rollout({
    ...context,
    namespace: options.namespace,
    saved,
    save: () => status.save(),
    passPoint,
    exempt,
    findEarlier,
    readEarlier: () => releases.readEarlier(),
    confirmWatches: () => inputs.confirm(),
    mayWrite: () => guard.allowed,
    // The outcome of a Job cannot be recomputed, so it does not wait for the next regular write.
    onChange: (isMilestone) => enqueue(isMilestone || !status.hasSaved(rollout.savedJobs) ? "now" : "throttled"),
    onRepair: (record) => {
      status.addRepair(record);
      events.repaired(record, unexpired(spec.current.exemptions, Date.now()));
    },
  });
  const suspensions: Suspensions = new Suspensions(context, rollout, saved);
  const newCheck = (): Preflight => new Preflight(context, () => ({ saved: rollout.saved, findEarlier }));
  const values: Values = new Values(context, events, newCheck());
  return {
    rollout,
    guard,
    releases,
    preflight: newCheck(),
    images: new ImageCheck(context, releases),
    values,
    helm,
    surveyor,
    updates: new AvailableUpdates(context, releases.pulls),
    spec,
    suspensions,
    status,
    writer,
    events,
    notifier,
    pods: new PodSymptoms(context),
  };
}
