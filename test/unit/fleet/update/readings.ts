import { timestamp } from "../../../../src/api/conditions.ts";

export const noon = Date.parse("2030-01-01T12:00:00Z");
export const imageOf = (version: string, repository = "site.test/platform") =>
  `${repository}@sha256:${version.replaceAll(".", "").padEnd(64, "0")}`;
export const release = (version: string) => ({ version, image: imageOf(version) });

export function entry(version: string, state = "Completed", at = noon - 3_600_000) {
  const time = timestamp(at);
  return { ...release(version), state, startedTime: time, completionTime: state === "Completed" ? time : null };
}

/** A healthy cluster at 1.0.0 that is offered 1.1.0, unless the fields say otherwise. */
export function reading(fields: any = {}): any {
  const { history = [entry("1.0.0")], request, conditions = [], findings = [], spec = {}, now = noon } = fields;
  const status = {
    history,
    desired: history[0],
    observedGeneration: 1,
    availableUpdates: [release("1.1.0")],
    conditions: [...conditions, { type: "Failing", status: "False" }],
    ...fields.status,
  };
  return {
    clusterVersion: { metadata: { uid: "uid", generation: 1 }, spec: { desiredUpdate: request }, status },
    state: { spec, status: { format: 1, ...fields.stateStatus } },
    diagnosis: { state: fields.diagnosis ?? "Healthy", summary: "", findings },
    now,
  };
}

export const failing = { severity: "Failing", cause: "Unavailable", title: "shop is not available" };
export const refusal = { type: "ReleaseAccepted", status: "False", reason: "PreconditionChecks", message: "no" };
