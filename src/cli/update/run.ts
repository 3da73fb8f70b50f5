import { parseClusterVersion } from "../../api/cluster-version.ts";
import { clusterVersionRef } from "../../api/kinds.ts";
import { inCluster, notInstalled } from "../cluster.ts";
import { despiteOutage } from "../outage.ts";
import { printResult, remark, say } from "../output.ts";
import { asksForChange, changeRequest } from "./change.ts";
import { followUpdate } from "./follow.ts";
import { listingData, listingText } from "./listing.ts";
import { checkOptions, type UpdateOptions } from "./request.ts";

export async function runUpdate(options: UpdateOptions): Promise<void> {
  checkOptions(options);
  const { output, wait, timeout } = options;
  // With `-o`, standard output holds the result alone.
  const tell = output ? remark : say;
  return inCluster(options, async (client) => {
    const changing = asksForChange(options);
    const object = await despiteOutage(() => client.get(clusterVersionRef), tell, changing || wait ? undefined : 0);
    if (!object) throw notInstalled(client.credentials.server.origin);
    let state = parseClusterVersion(object);
    if (changing) state = await changeRequest(client, state, options, tell);
    if (wait) state = await followUpdate(client, state, { tell, timeoutMs: timeout });
    if (output || !(changing || wait)) await printResult(output, listingData(state), () => listingText(state));
  });
}
