import { exemptedObject } from "../api/exemptions.ts";
import { nextExpiry, unexpired } from "../api/expiry.ts";
import { objectKey } from "../api/object.ts";
import type { Exemption, ReleaseStateSpec, ReleaseStateStatus, Suspension } from "../api/release-state.ts";
import { activeSuspensions, driftUnder, suspendedName } from "../api/suspensions.ts";
import { messageOf } from "../api/text.ts";
import { exemptionText, repairText } from "../explain/overview/text.ts";
import { listed } from "../explain/text.ts";
import type { Rollout } from "../rollout/rollout.ts";
import { editSpec } from "../updates/edit-spec.ts";
import type { OperatorContext } from "./context.ts";

type Saved = Pick<ReleaseStateStatus, "suspensions" | "resumed" | "expiriesReported">;

const maxResumed = 50;
const maxInEvent = 10;
/** After a start, the end of a suspension waits at most this long for its drift to be seen. */
const observeMs = 30_000;

const absentFrom = (others: readonly Suspension[], suspensions: readonly Suspension[]): Suspension[] =>
  suspensions.filter(({ component }) => !others.some((one) => one.component === component));

/** Gives the rollout the suspensions in force, and tells when one begins or ends, or an exemption expires. */
export class Suspensions {
  readonly #context: Pick<OperatorContext, "client" | "log" | "events">;
  readonly #rollout: Rollout;
  readonly #observedBy = Date.now() + observeMs;
  /** At first those of the previous process, so that an end while none was running is told too, and none twice. */
  #known: Suspension[];
  #resumed: Saved["resumed"];
  #expiriesReported: string | undefined;

  constructor(context: OperatorContext, rollout: Rollout, saved: ReleaseStateStatus) {
    this.#context = context;
    this.#rollout = rollout;
    this.#known = saved.suspensions ?? [];
    this.#resumed = saved.resumed;
    this.#expiriesReported = saved.expiriesReported;
  }

  get saved(): Saved {
    const { confirmed } = this.#rollout.suspensions;
    const suspensions = confirmed.length > 0 ? confirmed : undefined;
    return { suspensions, resumed: this.#resumed, expiriesReported: this.#expiriesReported };
  }

  /** Returns when to call it again. */
  update(spec: ReleaseStateSpec, now: number): number {
    const { exemptions = [] } = spec;
    const inSpec = activeSuspensions(spec, now);
    const lapsed = absentFrom(inSpec, this.#known);
    const waits = lapsed.length > 0 && now < this.#observedBy && !this.#rollout.snapshot()?.isObserved;
    const [active, ended] = waits ? [[...inSpec, ...lapsed], []] : [inSpec, lapsed];
    for (const begun of absentFrom(this.#known, active)) this.#tellBegun(begun);
    if (ended.length > 0) this.#tellEnded(ended, active, now);
    this.#known = active;
    this.#rollout.setSuspensions(active);
    const expired = this.#tellExpired(exemptions, now);
    if (expired > 0 || unexpired(ended, now).length < ended.length) this.#removeExpired(now);
    return Math.min(nextExpiry([...active, ...exemptions], now), waits ? this.#observedBy : Infinity);
  }

  /** Keeps the spec to what is in force. This is tried once, so as not to fight a GitOps tool. */
  #removeExpired(now: number): void {
    const { client, log } = this.#context;
    editSpec(client, (spec) => {
      const [suspensions, exemptions] = [activeSuspensions(spec, now), unexpired(spec.exemptions, now)];
      return {
        suspensions: suspensions.length > 0 ? suspensions : undefined,
        exemptions: exemptions.length > 0 ? exemptions : undefined,
      };
    }).catch((error: unknown) => log.warn({ error: messageOf(error) }, "cannot remove what has expired from the spec"));
  }

  #tellBegun(suspension: Suspension): void {
    const { component, reason, until } = suspension;
    const ending = until ? ` until ${until}` : "";
    this.#context.log.info({ component, reason, until }, "suspended");
    this.#context.events.normal("Suspended", `Suspended ${suspendedName(suspension)}${ending}: ${reason}`);
  }

  #tellEnded(ended: Suspension[], active: Suspension[], now: number): void {
    const { log, events } = this.#context;
    const verdicts = this.#rollout.snapshot()?.progress.verdicts ?? [];
    const all = driftUnder(verdicts, ended, active);
    this.#resumed = { drift: all.slice(0, maxResumed), omitted: Math.max(0, all.length - maxResumed) };
    for (const suspension of ended) {
      const name = suspendedName(suspension);
      const how = unexpired([suspension], now).length > 0 ? "was ended" : "has expired";
      const drift = driftUnder(verdicts, [suspension], active);
      const repairs = drift.map((one) => `${objectKey(one.object)} (${repairText(one)})`);
      const next = repairs.length > 0 ? `Repairing ${listed(repairs, maxInEvent)}` : "No drift has been seen";
      log.info({ component: suspension.component, repairs: repairs.slice(0, maxResumed) }, "suspension ended");
      events.normal("SuspensionEnded", `The suspension of ${name} ${how}. ${next}`);
    }
  }

  /** Returns how many there were. */
  #tellExpired(exemptions: Exemption[], now: number): number {
    const { log, events } = this.#context;
    const untold = unexpired(exemptions, Date.parse(this.#expiriesReported ?? ""));
    const current = unexpired(untold, now);
    for (const exemption of untold.filter((one) => !current.includes(one))) {
      const { fields, keep } = exemption;
      const object = exemptedObject(exemption);
      const what = exemptionText({ object, fields, keep });
      log.info({ object, fields, keep }, "exemption expired");
      events.normal(
        "ExemptionExpired",
        `The exemption of ${object} has expired, so the release decides again: ${what}`,
      );
      this.#expiriesReported = new Date(now).toISOString();
    }
    return untold.length - current.length;
  }
}
