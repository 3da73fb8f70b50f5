import { objectKey } from "../../api/object.ts";
import { admissionExemptions, bypassText } from "../admission-exemptions.ts";
import type { Finding } from "../diagnosis.ts";
import type { ClusterFacts } from "../state.ts";

/** Only notes, because such an exemption may be meant to stay. */
export function exemptionFindings({ releaseState, snapshot }: ClusterFacts): Finding[] {
  return admissionExemptions(releaseState?.spec ?? {}, snapshot.takenAt).map((exemption) => ({
    severity: "Note",
    cause: "AdmissionExempt",
    title: bypassText(exemption),
    objects: [objectKey(exemption.object)],
    seen: `an exemption keeps Keelson from restoring ${exemption.fields.join(", ")}`,
    under: [],
    behind: [],
    next: ["Unless it is meant to stay, remove it once the webhook or policy works:", `  ${exemption.remove}`],
  }));
}
