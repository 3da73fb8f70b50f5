import { sameJson } from "../../api/json.ts";
import { messageOf } from "../../api/text.ts";
import { withHelm } from "../../desired/helm.ts";
import { type SelectedRelease, selectRelease } from "../../desired/selection.ts";
import { type DesiredState, desiredStateOf, nextRolloutId } from "../../desired/state.ts";
import { maxQuietFailures, WorkQueue } from "../../kube/queue.ts";
import type { Release } from "../../release/format/release.ts";
import { planFor } from "../../rollout/plan/plan.ts";
import type { Preview, PreviewOptions } from "../../rollout/preview/preview.ts";
import { type ClusterState, historyOf } from "../../updates/cluster-state.ts";
import { undoneBy } from "../../updates/rollback.ts";
import type { OperatorContext } from "../context.ts";
import { type CachedReleases, findLoaded } from "../releases/lookup.ts";

/** `DataLoss` is checked before every update, and `Everything` for a request with the mode `Preflight`. */
type Scope = "DataLoss" | "Everything";

/** `generation` is ClusterVersion's. */
export type PreflightRequest = { scope: Scope; desired: DesiredState; generation: number };

/** `error` is set if the check keeps failing. */
type Findings = Pick<Preview, "blockers" | "gaps" | "losses"> & { error?: string };

export type PreflightResult = { request: PreflightRequest; findings?: Findings };

/** No event shows that a dry run would now end differently, so checks are repeated. */
const repeatMs = { Everything: 10 * 60_000, DataLoss: 30_000 };

type Known = { cluster: ClusterState; releases: { cache: CachedReleases }; now: number };

/** What the cluster would get of a release that it has not accepted yet. */
export function selectTarget({ cluster, releases }: Known, target: Release): SelectedRelease {
  const [head] = historyOf(cluster);
  return selectRelease(cluster, target, head && findLoaded(releases.cache, head)?.release);
}

/** A target that declares values must come `resolved`. */
export function preflightRequest(
  scope: Scope,
  target: Release,
  known: Known,
  resolved?: SelectedRelease,
): PreflightRequest {
  const { cluster, now } = known;
  const selected = resolved ?? selectTarget(known, target);
  const undone = undoneBy(target, historyOf(cluster));
  const desired = desiredStateOf(cluster, selected, { mode: "Updating", rolloutId: nextRolloutId, undone }, now);
  return { scope, desired, generation: cluster.clusterVersion.metadata.generation };
}

function isSameRequest(a: PreflightRequest, b: PreflightRequest): boolean {
  return (
    a.scope === b.scope &&
    a.generation === b.generation &&
    a.desired.selected.release === b.desired.selected.release &&
    a.desired.selected.valuesId === b.desired.selected.valuesId &&
    sameJson(a.desired.settings.exemptions, b.desired.settings.exemptions)
  );
}

/** Undefined until the check has finished. */
export function findingsFor(result: PreflightResult | undefined, request: PreflightRequest): Findings | undefined {
  return result && isSameRequest(result.request, request) ? result.findings : undefined;
}

/** Checks a requested update against the cluster with dry runs, in the background. */
export class Preflight {
  readonly #context: OperatorContext;
  readonly #baseline: () => Pick<PreviewOptions, "saved" | "findEarlier">;
  readonly #queue: WorkQueue;
  #check: (PreflightResult & { cancel: AbortController }) | undefined;

  /** `baseline` gives what the operator knows of the running release. */
  constructor(context: OperatorContext, baseline: () => Pick<PreviewOptions, "saved" | "findEarlier">) {
    this.#context = context;
    this.#baseline = baseline;
    this.#queue = new WorkQueue({
      run: () => this.#run(),
      budget: context.client.budget,
      onFailure: (_key, { error, failures }) => {
        context.log.warn({ error: messageOf(error) }, "cannot check the requested update; retrying");
        if (!this.#check || failures <= maxQuietFailures) return;
        this.#check.findings = { blockers: [], gaps: [], losses: [], error: messageOf(error) };
        context.enqueue("now");
      },
    });
  }

  snapshot(): PreflightResult | undefined {
    return this.#check && { request: this.#check.request, findings: this.#check.findings };
  }

  /** Starts the check unless it is already running, and cancels any other. */
  setRequest(request: PreflightRequest | undefined): void {
    if (this.#check && request && isSameRequest(this.#check.request, request)) {
      this.#check.request = request;
      return;
    }
    this.#check?.cancel.abort();
    this.#check = request && { request, cancel: new AbortController() };
    if (request) this.#queue.add("");
  }

  stop(): Promise<void> {
    this.setRequest(undefined);
    return this.#queue.stop();
  }

  async #run(): Promise<void> {
    const [check, { client, enqueue }] = [this.#check, this.#context];
    if (!check) return;
    const { previewLosses, previewPlan } = await import("../../rollout/preview/preview.ts");
    const { surveyHelm } = await import("../../rollout/helm/survey.ts");
    const { scope, desired: requested } = check.request;
    const { signal } = check.cancel;
    const preview = scope === "DataLoss" ? previewLosses : previewPlan;
    try {
      const desired = withHelm(requested, await surveyHelm(client, requested));
      const options = { ...this.#baseline(), settings: desired.settings, signal };
      const { blockers, gaps, losses } = await preview(client, planFor(desired), options);
      check.findings = { blockers, gaps, losses };
    } catch (error) {
      if (!signal.aborted) throw error;
    }
    this.#queue.addAfter("", repeatMs[scope]);
    enqueue("now");
  }
}
