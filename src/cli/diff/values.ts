// Gives a release the values that the operator would, and stores nothing.
import type { SelectedRelease } from "../../desired/selection.ts";
import { type AcceptedValues, noAcceptedValues, withheldTexts } from "../../desired/values/accepted.ts";
import { describeProblems } from "../../desired/values/check.ts";
import { givenFor } from "../../desired/values/requested.ts";
import { resolveSelected, secretTextsIn } from "../../desired/values/resolve.ts";
import { alteredComponents, alteredManifests, revisionsOf, valuesOf } from "../../desired/values/revisions.ts";
import { fallbackValues } from "../../updates/rollback-values.ts";
import { historyOf } from "../../updates/cluster-state.ts";
import { isCompleted, isSameRelease, isValuesChange } from "../../updates/history.ts";
import { readAccepted } from "../values/accepted.ts";
import type { ValueEdit } from "../values/flags.ts";
import { checkInCluster, readRequested } from "../values/requested.ts";
import type { Context } from "../context.ts";

export type WithValues = {
  /** With the values filled in. */
  selected: SelectedRelease;
  accepted: AcceptedValues | undefined;
  /** Whether the values alter objects of the accepted release, and so start a rollout. */
  isChange: boolean;
  /** As in `DesiredState`. */
  altered?: string[];
  /** What the report must not show. */
  withheld: string[];
};

/** `problem` says why the operator would refuse the values. */
export async function withValues(
  { client, cluster, namespace }: Context,
  selected: SelectedRelease,
  override: ValueEdit = (_parameters, current) => current,
): Promise<WithValues | { problem: string }> {
  const { release, manifests } = selected;
  const { declarations } = release;
  const stored = declarations || cluster.status.values ? await readAccepted(client, namespace) : undefined;
  const withheld = stored ? withheldTexts(stored) : [];
  if (!declarations) {
    // It refuses any name that it is given.
    override({}, {});
    return { selected, accepted: stored, isChange: false, withheld };
  }

  const history = historyOf(cluster);
  const [head] = history;
  const requested = givenFor(await readRequested(client, namespace), release.image, history);
  const given = override(declarations.parameters, requested);
  const fallback = fallbackValues({ accepted: stored, history }, release, requested, given);
  const checked = await checkInCluster(client, declarations.parameters, given, fallback);
  const problem = describeProblems(declarations.parameters, checked, (words) => `add --set ${words.join(" --set ")}`);
  if (problem) return { problem };

  const accepted = stored ?? noAcceptedValues();
  const [{ salt, state }, { parameters }] = [accepted, checked];
  const { generateValues } = await import("../../desired/values/generate.ts");
  const inputs = { declarations, manifests, parameters, salt, stored: state, now: Date.now() };
  const { generated } = await generateValues({ ...inputs, readLive: (ref) => client.get(ref) });
  const resolved = resolveSelected(selected, { salt, parameters, generated });
  const found = { selected: resolved, accepted, withheld: [...withheld, ...secretTextsIn(resolved.manifests)] };
  if (!isSameRelease(head, release)) return { ...found, isChange: false };

  const [inForce] = revisionsOf(accepted, release);
  const altered = alteredManifests(inForce && resolveSelected(selected, valuesOf(accepted, inForce)), resolved);
  const isOnlyValues = isValuesChange(history) || (isCompleted(head) && altered.length > 0);
  const components = isOnlyValues ? alteredComponents(inForce, altered, isCompleted(head)) : undefined;
  return { ...found, isChange: altered.length > 0, altered: components };
}
