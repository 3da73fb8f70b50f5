import { printable } from "../../api/text.ts";
import { exemptionText, repairText, suspensionText } from "../../explain/overview/text.ts";
import type { ExemptionView, SuspensionView } from "../../explain/suspensions.ts";
import { oneLine, paint, table } from "../output.ts";

/** Each suspension, with at most `maxDrift` of the objects that it keeps from being repaired. */
export function suspensionLines(suspensions: SuspensionView[], maxDrift = Infinity): string[] {
  return suspensions.flatMap((suspension) => {
    const lines = suspension.drift.map((one) => oneLine(`To be repaired: ${one.object}, ${repairText(one)}`, 1000));
    const more = lines.length > maxDrift ? [`and ${lines.length - maxDrift} more: see "keelson suspend"`] : [];
    const drift = [...lines.slice(0, maxDrift), ...more].map((line) => `  ${printable(line)}`);
    return [paint("yellow", oneLine(suspensionText(suspension))), ...drift];
  });
}

export function exemptionsText(exemptions: ExemptionView[], brief: boolean): string {
  if (exemptions.length === 0) return "";
  if (brief) return `Exemptions: ${exemptions.length}, which "keelson exempt" lists`;
  return table(
    ["exempt", "fields"],
    exemptions.map((one) => [one.object, exemptionText(one)]),
  );
}
