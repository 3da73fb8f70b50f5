// Values that an exemption keeps out of an object. Adoption adds exemptions, so the administrator may not know of them.
import { unexpired } from "../../api/expiry.ts";
import { objectKey } from "../../api/object.ts";
import { type ExemptValue, exemptValues } from "../../desired/values/exempt.ts";
import { parseInWorker } from "../../release/store/worker.ts";
import { exemptCommand } from "../../rollout/remedies.ts";
import type { Context } from "../context.ts";
import { oneLine } from "../output.ts";
import { readFiles } from "./parameters.ts";

export async function readUnreached(context: Context, image: string): Promise<ExemptValue[]> {
  const exemptions = unexpired(context.cluster.spec.exemptions, Date.now());
  if (exemptions.length === 0) return [];
  const { profile, exclude } = context.flags;
  return exemptValues(await parseInWorker(await readFiles(context, image), { image, profile, exclude }), exemptions);
}

export function describeUnreached({ name, object, fields }: ExemptValue): string {
  const remedy = exemptCommand(object, [...fields, "--remove"]);
  return oneLine(`${objectKey(object)} does not get ${name}, because of an exemption. To end that: ${remedy}`, 2000);
}
