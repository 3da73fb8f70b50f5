import { conditionOf } from "../../api/conditions.ts";
import { stringAt } from "../../api/json.ts";
import { clusterVersionRef } from "../../api/kinds.ts";
import { sleep } from "../../kube/backoff.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { Manifest } from "../../release/format/release.ts";
import { dataLossCheck, type Loss } from "../../rollout/data-loss/loss.ts";
import type { Remark } from "./findings.ts";
import { rolloutOf } from "./follow.ts";
import type { RunningOperator } from "./operator.ts";

/** The message ends with the object whose manifest causes the loss, where that is not the object that is lost. */
function lossRemark({ message, keep }: Loss, manifests: Manifest[]): Remark {
  const place = ({ key }: Manifest): number => ` ${message.replaceAll(/[,:;]\s/g, " ")} `.lastIndexOf(` ${key} `);
  const manifest = manifests.filter((one) => place(one) >= 0).toSorted((a, b) => place(b) - place(a))[0];
  return { reason: "DataLoss", manifest, message: `${message}. To keep that, each cluster needs: ${keep}` };
}

/** Waits until the operator has accepted its release. An update that it refuses is reported, and then forced. */
export async function untilAccepted(
  client: KubeClient,
  operator: RunningOperator,
  signal: AbortSignal,
): Promise<Remark[]> {
  const { image, manifests } = operator.release;
  const remarks: Remark[] = [];
  for (let isForced = false; !rolloutOf(operator); await sleep(100, signal)) {
    signal.throwIfAborted();
    const refused = conditionOf(await client.get(clusterVersionRef), "ReleaseAccepted", "False");
    const message = stringAt(refused, "message") ?? "";
    if (!refused || (isForced && refused["reason"] === "PreconditionChecks")) continue;
    if (refused["reason"] !== "PreconditionChecks") throw new Error(`the operator refuses the release: ${message}`);
    const { losses = [], error } = operator.parts()?.preflight.snapshot()?.findings ?? {};
    remarks.push(...losses.map((loss) => lossRemark(loss, manifests)));
    if (error) remarks.push({ reason: "NotChecked", message: `what the update would delete cannot be read: ${error}` });
    for (const [, check, cause] of message.matchAll(/Precondition "(\w+)" failed because of "\w+": (.*)/g)) {
      const waived = `a cluster refuses the update unless ${check} is waived: ${cause}`;
      if (check !== dataLossCheck) remarks.push({ reason: "Precondition", message: waived, isWarning: true });
    }
    await client.patch(clusterVersionRef, { spec: { desiredUpdate: { image, force: true } } });
    isForced = true;
  }
  return remarks;
}
