import { stringAt } from "../../api/json.ts";
import { kinds } from "../../api/kinds.ts";
import { defaultNamespace } from "../../api/operator-refs.ts";
import type { KubeClient } from "../../kube/client.ts";
import { say } from "../output.ts";
import { followValues } from "../values/follow.ts";
import { editRequested } from "../values/requested.ts";

export async function changeDomain(client: KubeClient, domain: string, signal: AbortSignal): Promise<void> {
  await editRequested(client, defaultNamespace, () => ({ values: { domain } }));
  say(`Set the parameter domain to ${domain}, as "keelson values set" does.`);
  await followValues(client, defaultNamespace, { signal });
}

export async function showSite(client: KubeClient): Promise<void> {
  const site = await client.get({ ...kinds.configMap, namespace: "example-site", name: "site" });
  say(`The ConfigMap example-site/site has the URL ${stringAt(site, "data", "url")}`);
}
