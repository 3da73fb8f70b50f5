// Where a must-gather and an Insights archive keep what a diagnosis needs. `keelson gather` writes a must-gather's layout.
import * as z from "zod";
import { kinds } from "../../api/kinds.ts";
import { groupOf, type KindRef, type KubeObject } from "../../api/object.ts";
import { poolKind } from "../../explain/evidence/machines.ts";

export const markerName = "keelson-gather.json";
export const markerSchema = z.object({
  format: z.literal(1, "written by a newer Keelson"),
  source: z.string(),
  takenAt: z.iso.datetime(),
  gaps: z.array(z.string()),
  unread: z.array(z.object({ kind: z.string(), namespace: z.string().optional(), reason: z.string() })).optional(),
  outage: z.object({ until: z.number() }).optional(),
});
export type Marker = z.infer<typeof markerSchema>;

export type FileClass =
  /** `namespace` is set for files that are read only if the diagnosis needs that namespace. `kind` is set in an Insights archive. */
  | { role: "Objects"; namespace?: string; kind?: KindRef }
  /** A YAML or JSON file outside the must-gather layout, such as saved output of kubectl. */
  | { role: "Loose" }
  /** Outside the layout, and named .txt, .out or with no extension. It is read if it looks like kubectl's output. */
  | { role: "MaybeOutput" }
  /** Outside the layout, with any other extension. It is reported as not read. */
  | { role: "Unsupported" }
  | { role: "Marker" | "Timestamp" };

const fileSuffix = String.raw`(?:/[^/]+)?\.(?:ya?ml|json)$`;
const alwaysRead = new RegExp(
  String.raw`(?:^|/)(?:cluster-scoped-resources/(?:config\.openshift\.io/cluster(?:versions|operators)|keelson\.dev/releasestates|core/nodes|machineconfiguration\.openshift\.io/machineconfigpools|admissionregistration\.k8s\.io/(?:\w+webhookconfigurations|validatingadmissionpolicybindings))|namespaces/[^/]+/coordination\.k8s\.io/leases)${fileSuffix}`,
  "i",
);
const namespaced = new RegExp(
  String.raw`(?:^|/)namespaces/([^/]+)/(?:apps/(?:deployments|daemonsets|statefulsets)|batch/jobs|core/(?:pods|events|services)|discovery\.k8s\.io/endpointslices|pods/[^/]+)${fileSuffix}`,
  "i",
);

/** An Insights archive has one object a file, most without their kind. Some archives leave out `.json`, and a node's name has dots. */
const insightsFile =
  /(?:^|\/)config\/(?:(version)(?:\.json)?|pod\/([^/]+)\/[^/]+|(\w+)\/[^/]+)(?<!\.(?:ya?ml|txt|out|log|bak|orig)|~)$/;
const insightsKinds = new Map<string | undefined, KindRef>([
  ["version", kinds.clusterVersion],
  ["clusteroperator", kinds.clusterOperator],
  ["node", kinds.node],
  ["machineconfigpools", poolKind],
  ["mutatingwebhookconfigurations", kinds.mutatingWebhooks],
  ["validatingwebhookconfigurations", kinds.validatingWebhooks],
]);

/** Undefined for a file that a diagnosis does not need, such as most of a must-gather. */
export function classifyFile(rawPath: string): FileClass | undefined {
  const path = rawPath.replaceAll("\\", "/");
  const name = path.slice(path.lastIndexOf("/") + 1);
  // macOS adds a `._` file beside each one that it packs.
  if (name.startsWith(".")) return undefined;
  if (name === markerName) return { role: "Marker" };
  if (name === "timestamp") return { role: "Timestamp" };
  const namespace = namespaced.exec(path)?.[1];
  if (namespace || alwaysRead.test(path)) return { role: "Objects", namespace };
  if (/(?:^|\/)(?:cluster-scoped-resources|namespaces)\//.test(path)) return undefined;
  const [, single, podNamespace, folder] = insightsFile.exec(path) ?? [];
  const kind = podNamespace ? kinds.pod : insightsKinds.get(single ?? folder);
  if (kind) return { role: "Objects", namespace: podNamespace, kind };
  if (/\.(?:ya?ml|json)$/i.test(name)) return { role: "Loose" };
  if (/^[^.]+$|\.(?:txt|out)$/i.test(name)) return { role: "MaybeOutput" };
  const isBackupOrHidden = /(?:~|\.bak|\.orig)$|(?:^|\/)\.[^./]/i.test(path);
  return isBackupOrHidden ? undefined : { role: "Unsupported" };
}

export const isLoose = ({ role }: FileClass): boolean => role === "Loose" || role === "MaybeOutput";

export function pathOf(object: KubeObject): string {
  const { namespace } = object.metadata;
  const scope = namespace ? `namespaces/${namespace}` : "cluster-scoped-resources";
  return `${scope}/${groupOf(object) || "core"}/${object.kind.toLowerCase()}s.yaml`;
}
