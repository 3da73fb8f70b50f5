// The two releases of one seed, and what the checker needs to know of each object in them.
import { refOf } from "../../src/api/object.ts";
import * as make from "../support/releases.ts";
import { seededRandom } from "./random.ts";

export const [oldVersion, newVersion] = ["1.0.0", "1.0.1"];
/** On every object: the version whose content it holds. */
export const contentMark = "chaos.example/content";

export type Change = "Same" | "Changed" | "Added" | "Dropped" | "Pruned" | "Marked" | "CreateOnly" | "Overridden";
/** What the update has to get past, in order. */
export type Gate = "Accepted" | "Alpha" | "Beta" | "Job" | "Rollout";
export type Entry = { file: string; change: Change; behind: Gate; at: (version: string) => any; ref: any };
export type HookJob = { version: string; phase: string; body: any; ref: any };
export type Fixture = ReturnType<typeof fixtureOf>;

export function fixtureOf(seed: number) {
  const random = seededRandom(`${seed}/release`);
  const [main, side, group] = [`main-${seed}`, `side-${seed}`, `s${seed}.chaos.example`];
  const entries: Entry[] = [];
  const [prunes, rollsBack] = [seed % 2 === 0, seed > 0 && seed % 3 === 0];
  /** Whether the releases have the policy that `release build` writes, and not upstream's. */
  const isBuilt = prunes || (rollsBack && seed % 4 === 3);
  function add(file: string, gate: Gate, given: Change, body: (version: string) => object): Entry {
    const [change, behind]: [Change, Gate] = prunes && given === "Dropped" ? ["Pruned", "Rollout"] : [given, gate];
    const at = (version: string) => make.annotated(body(version), { [contentMark]: version });
    entries.push({ file: `0000_${file}.yaml`, change, behind, at, ref: refOf(at(oldVersion)) });
    return entries.at(-1)!;
  }
  const bodies = {
    map: (namespace: string, name: string) => (value: string) => make.configMap(namespace, name, { value }),
    secret: (namespace: string, name: string) => (value: string) => ({
      ...make.configMap(namespace, name, { value: btoa(value) }),
      kind: "Secret",
    }),
    widget: (namespace: string, name: string) => (value: string) => ({
      apiVersion: `${group}/v1`,
      kind: "Widget",
      metadata: { namespace, name },
      spec: { value },
    }),
  };
  function scatter(file: string, behind: Gate): void {
    for (let count = random.between(1, 3); count > 0; count--) {
      const body = random.pick(Object.values(bodies))(random.pick([main, main, side]), `object-${entries.length}`);
      add(file, behind, random.pick(["Changed", "Changed", "Changed", "Same", "Added", "Dropped", "Marked"]), body);
    }
  }
  const operator = (name: string) => (version: string) => make.clusterOperator(`${name}-${seed}`, version);
  const app = (name: string) => (value: string) => make.deployment(main, name, { env: [{ name: "VALUE", value }] });

  // Its kind and its namespace come later.
  const widget = add("00_base_0", "Accepted", "Changed", bodies.widget(main, "early"));
  add("00_base_1", "Accepted", "Same", () => make.namespace(main));
  const sideNamespace = add("00_base_1", "Accepted", "Same", () => make.namespace(side));
  const definition = add("00_base_2", "Accepted", "Changed", (version) => widgetCrd(group, version));
  const canary = add("00_base_3", "Accepted", "Same", bodies.map(main, "canary"));
  const contested = add("00_base_3", "Accepted", "Same", bodies.map(main, "contested"));
  const shared = add("00_base_3", "Accepted", "Changed", bodies.map(main, "shared"));
  scatter("10_alpha_1", "Accepted");
  const operatorApps = [add("10_alpha_2", "Accepted", "Changed", app("alpha"))];
  const alpha = add("10_alpha_3", "Accepted", "Same", operator("alpha"));
  scatter("10_alpha_4", "Alpha");
  add("10_alpha_4", "Alpha", "Dropped", bodies.map(main, "dropped-early"));
  scatter("20_beta_1", "Alpha");
  // A rollback waits at an operator's level only if it changes that operator's workload.
  if (rollsBack) operatorApps.push(add("20_beta_1", "Alpha", "Changed", app("beta")));
  const beta = add("20_beta_2", "Alpha", "Same", operator("beta"));
  scatter("20_gamma_1", "Alpha");
  scatter("30_data_1", "Beta");
  const job = add("30_data_2", "Beta", "Added", () => make.job(main, "migration"));
  scatter("30_data_3", "Job");
  const plain = add("40_plain_1", "Job", "Changed", app("plain"));
  scatter("50_last_1", "Rollout");
  add("50_last_2", "Rollout", "Changed", bodies.map(side, "last"));
  const obsolete = add("50_last_2", "Rollout", "Marked", bodies.map(main, "obsolete"));
  add("50_last_2", "Rollout", "Dropped", bodies.map(main, "dropped"));
  const createOnly = add("50_last_2", "Rollout", "CreateOnly", bodies.map(main, "once"));
  const overridden = add("50_last_2", "Rollout", "Overridden", bodies.map(main, "overridden"));
  const named = { sideNamespace, definition, canary, contested, shared, alpha, beta, job, plain, createOnly, obsolete };
  const hook = (name: string, version: string, phase: string): HookJob => {
    const body = make.annotated(make.job(main, name), { "keelson.dev/hook": phase });
    return { version, phase, body, ref: refOf(body) };
  };
  const hooks = [oldVersion, newVersion].flatMap((version) =>
    ["pre-upgrade", "pre-rollback", "post-rollback"].map((phase) => hook(`${phase}-${version}`, version, phase)),
  );
  const releases = { prunes, isBuilt, rollsBack, entries, hooks: rollsBack ? hooks : [] };
  return { main, side, group, overridden, operatorApps, widget, ...releases, ...named };
}

/** The new release adds a field, which a rollback must leave. */
function widgetCrd(group: string, version: string): object {
  const crd: any = make.crd(group, "Widget");
  const { schema } = crd.spec.versions[0];
  const added = version === newVersion && { added: { type: "string" } };
  schema.openAPIV3Schema = { type: "object", properties: { spec: schema.openAPIV3Schema, ...added } };
  return crd;
}

function manifestOf({ change, at, ref }: Entry, version: string): object | undefined {
  const isNew = version === newVersion;
  if ((isNew ? ["Dropped", "Pruned"] : ["Added"]).includes(change)) return undefined;
  if (change === "Marked" && isNew) return make.annotated(at(version), { "release.openshift.io/delete": "true" });
  if (change === "CreateOnly") return make.annotated(at(version), { "release.openshift.io/create-only": "true" });
  if (ref.kind === "ClusterOperator") return { ...at(oldVersion), status: at(version).status };
  return at(change === "Same" ? oldVersion : version);
}

/** Writes the release of one version, and returns its folder. */
export function releaseOf({ entries, hooks, prunes, isBuilt }: Fixture, version: string): string {
  const files: Record<string, object[]> = {};
  for (const entry of entries) {
    const manifest = manifestOf(entry, version);
    if (manifest) (files[entry.file] ??= []).push(manifest);
  }
  for (const { body } of hooks.filter((hook) => hook.version === version))
    (files["0000_20_gamma_2.yaml"] ??= []).push(body);
  const policy = { "keelson.dev/policy": "1", "keelson.dev/install": "flat", "keelson.dev/prune": String(prunes) };
  return make.writeRelease({ version, files, metadata: isBuilt ? policy : undefined });
}
