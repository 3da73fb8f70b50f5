import { releaseStateCrd } from "../../api/crds.ts";
import { exemptedKind, withExemption, withoutExemption } from "../../api/exemptions.ts";
import { unexpired } from "../../api/expiry.ts";
import { kinds, releaseStateRef } from "../../api/kinds.ts";
import { qualifiedName } from "../../api/object.ts";
import { upstreamDeploymentRef } from "../../api/operator-refs.ts";
import type { Exemption } from "../../api/release-state.ts";
import type { KubeClient } from "../../kube/client.ts";
import { printResult, printToStderr, table } from "../output.ts";
import { editSpec } from "../../updates/edit-spec.ts";
import { type ClusterOptions, requireKeelson, whenServed, withClient } from "../cluster.ts";
import { type ExpiryOptions, untilOf } from "./options.ts";

type Word = string | undefined;
type Flags = ClusterOptions & ExpiryOptions & { remove?: boolean; keep?: boolean };

export async function runExempt(kind: Word, name: Word, fields: string[], flags: Flags): Promise<void> {
  const until = untilOf(flags);
  if (until && flags.remove) throw new Error("--remove ends an exemption at once, and takes no --for or --until");
  const isEdit = kind !== undefined || flags.remove || flags.keep || until;
  const given = isEdit ? { ...exemptionOf(kind, name, fields, flags), until } : undefined;
  await withClient(flags, async (client) => {
    if (given && !flags.remove) await prepareForTakeover(client);
    await requireKeelson(client);
    const isCore = given && !given.group && !flags.remove;
    if (isCore && !(await client.discovery.resolve({ apiVersion: "v1", kind: given.kind })))
      throw new Error(`${given.kind} is not a kind of the core group: add its group, as in Deployment.apps`);
    let exemptions: Exemption[] = [];
    await editSpec(client, (spec) => {
      exemptions = unexpired(spec.exemptions, Date.now());
      if (!given) return {};
      exemptions = (flags.remove ? withoutExemption : withExemption)(exemptions, given);
      return { exemptions: exemptions.length > 0 ? exemptions : undefined };
    });
    await printResult(flags.output, { exemptions }, () => describe(exemptions));
    if (given?.keep && until) printToStderr(`From ${until} on, a release may delete the object again.`);
  });
}

/** On upstream's cluster, exemptions are made before the takeover, so that it need not restart anything. */
async function prepareForTakeover(client: KubeClient): Promise<void> {
  if ((await client.discovery.resolve(releaseStateRef)) || !(await client.get(upstreamDeploymentRef))) return;
  await client.apply(releaseStateCrd(), { fieldManager: "keelson-install" });
  await whenServed(() => client.list(kinds.releaseState));
}

function describe(exemptions: Exemption[]): string {
  const rows = exemptions.flatMap((one) => {
    const fields = one.keep ? [...one.fields, "(never deleted)"] : one.fields;
    return fields.map((field) => [exemptedKind(one), qualifiedName(one), field, one.until ?? ""]);
  });
  const expiry = exemptions.some(({ until }) => until) ? ["until"] : [];
  return rows.length > 0 ? table(["kind", "name", "field", ...expiry], rows) : "No field is exempt.";
}

function exemptionOf(kind = "", name = "", fields: string[], { remove, keep }: Flags): Exemption {
  const type = /^([A-Z][A-Za-z0-9]*)(?:\.([a-z0-9.-]+))?$/.exec(kind);
  const place = /^(?:([^/]+)\/)?([^/]+)$/.exec(name);
  if (!type?.[1]) throw new Error(`"${kind}" is not a kind with its group, such as Deployment.apps or ConfigMap`);
  if (!place?.[2]) throw new Error(`"${name}" is not the name of an object: write namespace/name, or the name alone`);
  if (fields.length === 0 && !remove && !keep)
    throw new Error("name the fields to exempt, such as spec.replicas, or give --keep");
  const invalid = fields.find((field) => !/^[A-Za-z]/.test(field));
  if (invalid !== undefined) throw new Error(`"${invalid}" is not a field path such as spec.replicas`);
  return { group: type[2], kind: type[1], namespace: place[1], name: place[2], fields, keep };
}
