// Where a must-gather keeps what a diagnosis needs. `keelson gather` writes the same layout.
import * as z from "zod";
import { groupOf, type KubeObject } from "../../api/object.ts";

export const markerName = "keelson-gather.json";
export const markerSchema = z.object({
  format: z.literal(1, "written by a newer Keelson"),
  source: z.string(),
  takenAt: z.iso.datetime(),
  gaps: z.array(z.string()),
});

export type Place =
  /** `namespace` is set for files that are read only if that namespace turns out to matter. */
  | { role: "Objects"; namespace?: string }
  /** Outside the layout: perhaps saved output of kubectl, perhaps anything else. */
  | { role: "Loose" }
  /** Loose, and its name does not tell that it is YAML or JSON. */
  | { role: "Unlabelled" }
  /** Loose, with the name of another kind of file. It is named, and not read. */
  | { role: "Foreign" }
  | { role: "Marker" | "Timestamp" };

const rest = String.raw`(?:/[^/]+)?\.(?:ya?ml|json)$`;
const always = new RegExp(
  String.raw`(?:^|/)(?:cluster-scoped-resources/(?:config\.openshift\.io/cluster(?:versions|operators)|keelson\.dev/releasestates)|namespaces/[^/]+/coordination\.k8s\.io/leases)${rest}`,
  "i",
);
const namespaced = new RegExp(
  String.raw`(?:^|/)namespaces/([^/]+)/(?:apps/(?:deployments|daemonsets|statefulsets)|batch/jobs|core/(?:pods|events)|pods/[^/]+)${rest}`,
  "i",
);

/** Undefined for a file that is of no use, which most of a must-gather is. */
export function placeOf(rawPath: string): Place | undefined {
  const path = rawPath.replaceAll("\\", "/");
  const name = path.slice(path.lastIndexOf("/") + 1);
  // macOS adds a `._` file beside each one that it packs.
  if (name.startsWith(".")) return undefined;
  if (name === markerName) return { role: "Marker" };
  if (name === "timestamp") return { role: "Timestamp" };
  const namespace = namespaced.exec(path)?.[1];
  if (namespace || always.test(path)) return { role: "Objects", namespace };
  if (/(?:^|\/)(?:cluster-scoped-resources|namespaces)\//.test(path)) return undefined;
  if (/\.(?:ya?ml|json)$/i.test(name)) return { role: "Loose" };
  if (/^[^.]+$|\.(?:txt|out)$/i.test(name)) return { role: "Unlabelled" };
  const isBackupOrHidden = /(?:~|\.bak|\.orig)$|(?:^|\/)\.[^./]/i.test(path);
  return isBackupOrHidden ? undefined : { role: "Foreign" };
}

export const isLoose = ({ role }: Place): boolean => role === "Loose" || role === "Unlabelled";

export function pathOf(object: KubeObject): string {
  const { namespace } = object.metadata;
  const scope = namespace ? `namespaces/${namespace}` : "cluster-scoped-resources";
  return `${scope}/${groupOf(object) || "core"}/${object.kind.toLowerCase()}s.yaml`;
}
