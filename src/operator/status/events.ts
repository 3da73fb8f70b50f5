import type { ClusterVersion, DesiredUpdate } from "../../api/cluster-version.ts";
import { findCondition, type NewCondition } from "../../api/conditions.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import type { Notification } from "../../api/notifications.ts";
import { objectKey, type ObjectRef } from "../../api/object.ts";
import type { Exemption, ValuesStatus } from "../../api/release-state.ts";
import type { DriftRecord, RolloutReport } from "../../api/rollout-report.ts";
import type { DesiredState } from "../../desired/state.ts";
import type { AcceptedValues } from "../../desired/values/accepted.ts";
import type { Events } from "../../kube/events.ts";
import type { Logger } from "../../kube/log.ts";
import { exemptFields } from "../../desired/settings.ts";
import { isSameRelease } from "../../updates/history.ts";

const maxLinesPerReason = 20;

/** Logs each change of the status once, and records the Events for it. */
export class StatusEvents {
  readonly #log: Logger;
  readonly #events: Events;
  #logged = new Set<string>();
  #isMissing = false;

  constructor(log: Logger, events: Events) {
    this.#log = log;
    this.#events = events;
  }

  clusterVersionSeen(exists: boolean): void {
    if (!exists && !this.#isMissing) this.#log.info({ for: "ClusterVersion version, which does not exist" }, "waiting");
    this.#isMissing = !exists;
  }

  /** Logs what was not in the previous report. */
  logReport(report: RolloutReport | undefined, releaseAccepted: NewCondition | undefined): void {
    const logged = new Set<string>();
    const once = (level: "debug" | "info" | "warn", fields: Record<string, unknown>, message: string): void => {
      const line = JSON.stringify([fields, message]);
      if (!this.#logged.has(line) && !logged.has(line)) this.#log[level](fields, message);
      logged.add(line);
    };
    if (releaseAccepted?.status === "False")
      once("warn", { reason: releaseAccepted.reason, detail: releaseAccepted.message }, "release is not accepted");
    if (report?.paused) once("info", report.paused, "paused");
    for (const warning of report?.warnings ?? []) once("warn", { warning }, "check the release and its overrides");
    const counts = new Map<string, number>();
    for (const { object, state, reason, message } of report?.verdicts ?? []) {
      const [count, level] = [(counts.get(reason) ?? 0) + 1, state === "Failed" ? "warn" : "info"] as const;
      const fields = { object: objectKey(object), reason, detail: message };
      counts.set(reason, count);
      once(count > maxLinesPerReason ? "debug" : level, fields, state.toLowerCase());
      if (count > maxLinesPerReason) once(level, { reason }, "more objects have the same reason; see keelson explain");
    }
    this.#logged = logged;
  }

  /** Compares with the previous status, not with state in memory, so that a restart repeats no Event. */
  published(before: ClusterVersion["status"], after: ClusterVersion["status"]): void {
    const [previous, current] = [before, after].map(({ conditions }) => findCondition(conditions, "ReleaseAccepted"));
    const head = after.history?.[0];
    if (head && !isSameRelease(head, before.history?.[0])) {
      const { version, image, verified, acceptedRisks } = head;
      const how = `${verified ? "with a verified" : "without a"} signature`;
      this.#events.normal("PayloadLoaded", `Accepted ${version} (${image}), ${how}`);
      if (acceptedRisks) this.#events.warning("RisksAccepted", `${version}: ${acceptedRisks}`);
    }
    if (!current?.reason || !current.message || current.message === previous?.message) return;
    if (current.status === "False") this.#events.warning(`${current.reason}Failed`, current.message);
    else if (current.status === "Unknown" && current.reason !== "RetrievePayload")
      this.#events.normal(current.reason, current.message);
  }

  announced({ event, severity, message }: Notification): void {
    this.#events[severity === "Warning" ? "warning" : "normal"](event, message);
  }

  imagesChecked({ desired }: ClusterVersion["status"], notes: readonly string[] = []): void {
    if (notes.length === 0) return;
    this.#log.info({ version: desired?.version, notes }, "not every image was found");
    this.#events.normal("ImagesChecked", `${desired?.version}: ${notes.join("; ")}`);
  }

  valuesStored(before: AcceptedValues, { changes: [change] }: AcceptedValues): void {
    if (!change || change === before.changes[0]) return;
    const { version, names } = change;
    this.#log.info({ version, names }, "accepted values");
    this.#events.normal("ValuesChanged", `Accepted new values of ${names.join(", ")} for ${version}`);
  }

  valuesAnswered(before: ValuesStatus | undefined, { refusal }: ValuesStatus = {}): void {
    if (!refusal || refusal === before?.refusal) return;
    this.#log.warn({ detail: refusal }, "values are not accepted");
    this.#events.warning("ValuesRefused", refusal);
  }

  requested({ version, image }: DesiredUpdate): void {
    this.#log.info({ version, image }, "requested the newest recommended update");
    this.#events.normal("UpdateRequested", `Requested ${version} (${image}), the newest recommended update`);
  }

  planned({ selected: { release, manifests }, mode }: DesiredState): void {
    this.#log.info({ version: release.version, image: release.image, manifests: manifests.length }, mode.toLowerCase());
  }

  completed({ version, mode }: RolloutReport): void {
    this.#log.info({ version }, mode === "Installing" ? "install completed" : "update completed");
  }

  exempted(ref: ObjectRef, fields: string[]): void {
    const object = objectKey(ref);
    this.#log.info({ object, fields }, "exempted fields, so that adopting the object does not change them");
    this.#events.normal("ValuesKept", `${object} was adopted as it is at ${fields.join(", ")}, which is now exempt`);
  }

  repaired({ object, change, fields, managers }: DriftRecord, exemptions: readonly Exemption[]): void {
    const lost = exemptFields(exemptions, object);
    if (change === "Deleted" && isKind(object, kinds.secret, kinds.configMap) && lost.length > 0) {
      const warning = `${objectKey(object)} was deleted, and now has the release's values at ${lost.join(", ")}: put yours back`;
      this.#log.warn({ warning }, "exempt values were lost");
      this.#events.warning("ValuesLost", warning);
    }
    const what =
      change === "Deleted" ? "was deleted" : `was changed${fields.length > 0 ? ` at ${fields.join(", ")}` : ""}`;
    const who = managers.length > 0 ? ` by ${managers.join(", ")}` : "";
    this.#events.normal("Repaired", `${objectKey(object)} ${what}${who}, and has been repaired`);
  }
}
