// Never run. It must compile, and each line after an expected error must not.
import {
  type Client,
  type ControllerOptions,
  crdFor,
  defineKind,
  generationChanged,
  type JsonObject,
  type KeySource,
  kinds,
  type KubeObject,
  type ObjectOf,
  type Operator,
  objectsAt,
  refOf,
  stringAt,
  valueAt,
} from "keelson/sdk";
import type { Deployment } from "kubernetes-types/apps/v1.js";
import type { PodTemplateSpec, Service } from "kubernetes-types/core/v1.js";
import * as z from "zod";

declare const client: Client;
declare const operator: Operator;
declare const untyped: KubeObject;
declare const json: JsonObject;
const metadata = { name: "web", namespace: "web" };

export async function builtInKinds(deployment: Deployment, service: Service, template: PodTemplateSpec) {
  const stored = await client.apply(deployment);
  stored.status?.readyReplicas satisfies number | undefined;
  stored.metadata.uid satisfies string;
  stored satisfies Deployment;
  stored satisfies KubeObject;
  await client.apply(stored);
  await client.replace({ ...stored, spec: { ...stored.spec, replicas: 3 } });
  for (const object of [deployment, service]) refOf(await client.apply(object));
  await client.apply({ ...kinds.deployment, metadata, spec: { replicas: 2 } });
  await client.apply({ ...kinds.deployment, metadata: { ...metadata, creationTimestamp: null }, spec: { template } });
  await client.apply({ ...kinds.service, metadata, spec: { ports: [{ port: 80, targetPort: "http" }] } } as const);
  await client.apply({ apiVersion: "argoproj.io/v1alpha1", kind: "Rollout", metadata, spec: { template } });
  (await client.get({ ...kinds.secret, ...metadata }))?.data?.["password"] satisfies string | undefined;
  (await client.list(kinds.pod)).items[0]?.spec?.nodeName satisfies string | undefined;
  operator.watch({ apiVersion: "networking.k8s.io/v1", kind: "Ingress" }).get("a/b")?.spec?.rules?.at(0);

  // @ts-expect-error
  await client.apply({ ...kinds.deployment, metadata, spec: { replicaz: "two" } });
  // @ts-expect-error
  await client.apply({ ...kinds.deployment, metadata, spec: { replicas: "two" } });
  // @ts-expect-error
  await client.apply({ ...kinds.deployment, metadata, spec: { replicas: 2, replicaz: 2 } });
  // @ts-expect-error
  await client.apply({ ...kinds.deployment, metadata, sepc: { replicas: 2 } });
  // @ts-expect-error
  await client.create({ ...kinds.pod, metadata, spec: { containers: [{ name: "web", imag: "web" }] } });
  // @ts-expect-error
  await client.apply({ ...kinds.configMap, metadata: { ...metadata, lables: {} } });
  // @ts-expect-error
  await client.apply({ ...kinds.configMap, metadata, data: { port: 80 } });
  // @ts-expect-error
  await client.replace({ ...stored, spec: { ...stored.spec, replicas: "3" } });
  // @ts-expect-error
  await client.apply({ ...kinds.deployment, metadata: stored.metadata, spec: { replicaz: 2 } });
  // @ts-expect-error
  await client.apply({ apiVersion: "apps/v1", kind: "Deployment", metadata, spec: { replicaz: "two" } });
  const misspelt = { ...kinds.deployment, metadata, spec: { replicaz: "two" } };
  // @ts-expect-error
  await client.apply(misspelt);
  // @ts-expect-error
  stored.spec?.replicaz satisfies unknown;
  // @ts-expect-error
  operator.watch({ ...kinds.pod, labelSelectr: "app=web" });
  // @ts-expect-error
  await client.apply("web");
}

export async function quantities() {
  const resources = { limits: { cpu: 1, memory: "1Gi" } };
  await client.apply({ ...kinds.pod, metadata, spec: { containers: [{ name: "web", resources }] } });
  await client.apply({ apiVersion: "v1", kind: "ResourceQuota", metadata, spec: { hard: { pods: 10 } } });
  // @ts-expect-error
  await client.apply({ ...kinds.configMap, metadata, data: { limits: 1 } });
  // @ts-expect-error
  await client.apply({ ...kinds.pod, metadata, spec: { containers: [{ env: [{ name: "A", value: 1 }] }] } });
}

export async function untypedObjects(kind: string) {
  const stored = await client.apply(untyped);
  stringAt(stored, "spec", "anything");
  await client.apply({ ...untyped, spec: json });
  await client.apply({ apiVersion: "v1", kind, metadata, anything: [1] });
  await client.apply({ ...kinds.configMap, metadata, data: valueAt(untyped, "data") });
  await client.apply({ ...kinds.configMap, metadata: untyped.metadata, data: { a: stringAt(untyped, "a") } });
  await client.apply({ ...kinds.deployment, metadata, spec: json });
  await client.apply({
    ...kinds.deployment,
    metadata,
    spec: { template: { spec: { containers: objectsAt(json, "list") } } },
  });
  await client.apply({ ...kinds.clusterOperator, metadata, spec: {} });
  await client.patch({ ...kinds.deployment, ...metadata }, json);
  const secret = operator.watch(kinds.secret).get("web/web");
  stringAt(secret, "data", "token");
  secret?.[kind] satisfies unknown;
  // A field that is newer than the types.
  const newer: KubeObject = { ...kinds.pod, metadata, spec: { hostnameOverride: "web" } };
  await client.apply(newer);
}

const Web = defineKind({
  group: "example.com",
  kind: "Web",
  plural: "webs",
  spec: z.object({
    replicas: z.int().default(2),
    tier: z.enum(["gold", "silver"]),
    settings: z.record(z.string(), z.unknown()).optional(),
    store: z
      .discriminatedUnion("type", [
        z.object({ type: z.literal("disk"), size: z.string() }),
        z.object({ type: z.literal("bucket"), url: z.string() }),
      ])
      .optional(),
  }),
  status: z.object({ url: z.string() }),
});

export async function ownKinds() {
  const web = await client.apply({ ...Web, metadata, spec: { tier: "gold", settings: { any: [1] } } });
  web.spec.replicas satisfies number;
  web.status?.url satisfies string | undefined;
  web.status?.conditions?.[0]?.status satisfies "True" | "False" | "Unknown" | undefined;
  web satisfies KubeObject;
  web satisfies ObjectOf<typeof Web>;
  if (web.spec.store?.type === "disk") web.spec.store.size satisfies string;
  (await client.replace({ ...web, spec: { ...web.spec, tier: "silver" } })).spec.replicas satisfies number;
  (await client.get({ ...Web, ...metadata }))?.spec.replicas satisfies number | undefined;
  (await client.list(Web)).items[0]?.spec.replicas satisfies number | undefined;
  operator.watch(Web).get("web/web")?.spec.replicas satisfies number | undefined;
  operator.watch({ ...Web, namespace: "web" }).list()[0]?.spec.replicas satisfies number | undefined;
  await client.patch({ ...Web, ...metadata }, { status: { url: null } }, { subresource: "status" });
  await client.patch(refOf(web), { status: { url: "/" } }, { subresource: "status" });
  await client.apply(crdFor(Web));

  // @ts-expect-error
  await client.apply({ ...Web, metadata, spec: { tier: "bronze" } });
  // @ts-expect-error
  await client.apply({ ...Web, metadata, spec: { tier: "gold", replicaz: 2 } });
  // @ts-expect-error
  await client.apply({ ...Web, metadata, spec: { tier: "bronze", settings: json } });
  // @ts-expect-error
  await client.replace({ ...web, spec: { ...web.spec, replicas: "two" } });
  // @ts-expect-error
  await client.patch({ ...Web, ...metadata }, { status: { uri: "/" } }, { subresource: "status" });
  // @ts-expect-error
  await client.patch(refOf(web), { status: { uri: "/" } }, { subresource: "status" });
  // @ts-expect-error
  web.sepc satisfies unknown;
  // @ts-expect-error
  operator.watch({ ...Web, metadataOnly: true }).get("web/web")?.spec.replicas satisfies unknown;
}

export function filteredWatches() {
  const webs = operator.watch(Web).when(generationChanged);
  webs.when((web, previous) => web.spec.replicas > previous.spec.replicas);
  operator.controller({ name: "Web", for: webs, watches: [webs], sync() {} });
  operator.reconciler({
    name: "Webs",
    for: webs,
    reconcile(web) {
      web.spec.replicas satisfies number;
    },
  });

  // @ts-expect-error
  webs.when((web) => web.spec.replicaz > 1);
  // @ts-expect-error
  webs.get("web/web")?.spec.replicaz satisfies unknown;
}

export function relatedObjects() {
  const [webs, secrets, anything] = [operator.watch(Web), operator.watch(kinds.secret), operator.watch(untyped)];
  const byTier = webs.index((web) => [web.spec.tier]);
  byTier.get("gold")[0]?.spec.replicas satisfies number | undefined;
  const source: KeySource = { watch: secrets, keys: (object) => [object.metadata.name] };
  const list: ControllerOptions["watches"] = [source, anything];
  operator.controller({ name: "Declared", watches: list, sync() {} });
  operator.controller({
    name: "Related",
    watches: [
      anything,
      source,
      { watch: webs, keys: (web) => [web.spec.tier] },
      { watch: secrets.when(generationChanged), keys: (secret) => byTier.keys(secret.type ?? "") },
      { watch: webs, keys: (object: KubeObject) => [object.metadata.name] },
    ],
    sync() {},
  });

  // @ts-expect-error
  operator.controller({ name: "Misspelt", watches: [{ watch: webs, keys: (web) => [web.spec.tyre] }], sync() {} });
  // @ts-expect-error
  webs.index((web) => [web.spec.tyre]);
}

export function reconcilers() {
  const secrets = operator.watch(kinds.secret);
  operator.reconciler({
    name: "Web",
    for: operator.watch(Web),
    owns: [kinds.deployment, kinds.secret, Web],
    watches: [{ watch: secrets, keys: (secret) => Object.keys(secret.data ?? {}) }],
    async reconcile(web, { children, setStatus }) {
      const deployment = await children.apply({ ...kinds.deployment, spec: { replicas: web.spec.replicas } });
      deployment.status?.readyReplicas satisfies number | undefined;
      (await children.ensure({ ...kinds.secret, stringData: { a: "b" } })).data?.["a"] satisfies string | undefined;
      (await children.get({ ...Web, name: "inner" }))?.spec.replicas satisfies number | undefined;
      await client.jsonPatch(refOf(web), [{ op: "remove", path: "/spec/store" }]);
      setStatus({ url: undefined });

      // @ts-expect-error
      await children.apply({ ...kinds.deployment, spec: { replicaz: "two" } });
      // @ts-expect-error
      setStatus({ uri: "/" });
      // @ts-expect-error
      setStatus({ conditions: [] });
      // @ts-expect-error
      await client.jsonPatch(refOf(web), [{ op: "delete", path: "/spec/store" }]);
    },
    finalizer: {
      name: "example.com/web",
      cleanup(web) {
        web.spec.replicas satisfies number;
      },
    },
  });
}
