// A release's webhooks and aggregated APIs have no server in a rehearsal, and the hosts that they name must not be called.
import { isJsonObject, type JsonObject, stringAt, valueAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import { bodyOf, type Manifest, type Release, type ReleaseFiles } from "../../release/format/release.ts";
import type { Remark } from "./findings.ts";

/** Without a ServiceAccount plugin, a hook's pod can use an account that a controller would have made. */
export const admissionFlag =
  "--disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook,ServiceAccount";

const mayNameServer = ({ ref }: Manifest): boolean => isKind(ref, kinds.crd, kinds.apiService);

/** The fields of `spec` that make the API server call another server, which no flag turns off. */
export function serverFieldsOf(object: KubeObject): JsonObject | undefined {
  const field = (name: string) => valueAt(object, "spec", name);
  if (isKind(object, kinds.crd) && stringAt(field("conversion"), "strategy") === "Webhook")
    return { conversion: field("conversion") };
  if (!isKind(object, kinds.apiService) || !field("service")) return undefined;
  return {
    service: field("service"),
    caBundle: field("caBundle"),
    insecureSkipTLSVerify: field("insecureSkipTLSVerify"),
  };
}

/** Such a CRD converts by changing `apiVersion` alone, and such an APIService is available and serves nothing. */
export function withoutServer(object: KubeObject): KubeObject {
  const [fields, { spec }] = [serverFieldsOf(object), object];
  if (!fields || !isJsonObject(spec)) return object;
  return { ...object, spec: Object.fromEntries(Object.entries(spec).filter(([name]) => !(name in fields))) };
}

/** A ClusterVersion would send the operator to an update service and a registry. */
const isLeftOut = ({ ref }: Manifest): boolean => isKind(ref, kinds.clusterVersion);

/** The files for the operator. Undefined if they are the release's own. */
export function filesWithoutServers(files: ReleaseFiles, { manifests }: Release): ReleaseFiles | undefined {
  const changed = manifests.filter((one) => isLeftOut(one) || (mayNameServer(one) && serverFieldsOf(bodyOf(one))));
  const rewritten = [...new Set(changed.map(({ file }) => file))].map((file): [string, Uint8Array] => {
    const items = manifests
      .filter((one) => one.file === file && !isLeftOut(one))
      .map((one) => withoutServer(bodyOf(one)));
    // The file may be a template, and has been rendered already.
    return [
      file,
      Buffer.from(JSON.stringify({ apiVersion: "v1", kind: "List", items }).replaceAll(/(?<=\{)\{/g, "\\u007b")),
    ];
  });
  return rewritten.length > 0 ? new Map([...files, ...rewritten]) : undefined;
}

/** `selected` are the manifests that the cluster got. */
export function uncalledServers({ manifests }: Release, selected: Manifest[]): Remark[] {
  return manifests.flatMap((manifest) => {
    const { ref, key } = manifest;
    const note = (what: string): Remark => ({ reason: "NotChecked", manifest, message: `${key} ${what}` });
    if (isLeftOut(manifest)) return note("was left out, since the rehearsal has its own");
    if (!selected.some((one) => one.file === manifest.file && one.key === key)) return [];
    if (isKind(ref, kinds.mutatingWebhooks, kinds.validatingWebhooks))
      return note("has webhooks, which were not called");
    if (!mayNameServer(manifest) || !serverFieldsOf(bodyOf(manifest))) return [];
    return note(`has ${isKind(ref, kinds.crd) ? "a conversion webhook" : "a server"}, which was not called`);
  });
}
