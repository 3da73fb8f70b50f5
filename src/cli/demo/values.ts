import { stringAt } from "../../api/json.ts";
import { kinds } from "../../api/kinds.ts";
import { defaultNamespace } from "../../api/operator-refs.ts";
import type { KubeClient } from "../../kube/client.ts";
import { say } from "../output.ts";
import { editRequested } from "../values/requested.ts";

export async function setDomain(client: KubeClient, domain: string): Promise<void> {
  await client.apply({ ...kinds.namespace, metadata: { name: defaultNamespace } });
  await editRequested(client, defaultNamespace, () => ({ values: { domain } }));
  say(`Set this cluster's parameter domain to ${domain}.`);
}

export async function showSite(client: KubeClient): Promise<void> {
  const site = await client.get({ ...kinds.configMap, namespace: "example-site", name: "site" });
  say(`The ConfigMap example-site/site has the URL ${stringAt(site, "data", "url")}`);
}
