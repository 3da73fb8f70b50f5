import { kinds } from "../../api/kinds.ts";
import { type ObjectRef, qualifiedName } from "../../api/object.ts";
import { messageOf } from "../../api/text.ts";
import type { AcceptedValues } from "../../desired/values/accepted.ts";
import type { Preflight, PreflightRequest } from "../acceptance/preflight.ts";
import type { OperatorContext } from "../context.ts";
import { OnDemandWatches } from "../on-demand-watches.ts";
import type { StatusEvents } from "../status/events.ts";
import type { NewProblem } from "../status/problems.ts";
import { Generator } from "./generator.ts";
import type { SecretRead, ValuesNeeds, ValuesSnapshot } from "./snapshot.ts";
import { ValuesStore } from "./store.ts";

export type WantedValues = {
  needs: ValuesNeeds[];
  check: PreflightRequest | undefined;
  /** ClusterVersion's. */
  generation: number;
};

/** Reads, generates and stores values for the reconciler. It makes no request until a release declares some. */
export class Values {
  readonly #context: OperatorContext;
  readonly #events: StatusEvents;
  readonly #check: Preflight;
  readonly #generator: Generator;
  readonly #watches: OnDemandWatches;
  #store: ValuesStore | undefined;
  #referred: ObjectRef[] = [];

  /** `check` is its own, since an update that waits may keep the other one busy. */
  constructor(context: OperatorContext, events: StatusEvents, check: Preflight) {
    const onChange = (): void => context.enqueue("now");
    this.#context = context;
    this.#events = events;
    this.#check = check;
    this.#generator = new Generator(context);
    this.#watches = new OnDemandWatches({ client: context.client, log: context.log, onState: onChange }, onChange);
  }

  get problems(): NewProblem[] {
    return this.#store?.problems ?? [];
  }

  /** Undefined until it has been read. */
  get accepted(): AcceptedValues | undefined {
    return this.#store?.accepted;
  }

  snapshot(): ValuesSnapshot {
    const secrets = this.#referred.flatMap((ref): [string, SecretRead][] => {
      const cache = this.#watches.cacheOf(ref);
      if (cache?.synced) return [[qualifiedName(ref), { secret: cache.get(ref) }]];
      return cache?.isRefused ? [[qualifiedName(ref), { error: messageOf(cache.error) }]] : [];
    });
    return {
      namespace: this.#context.options.namespace,
      ...(this.#store?.snapshot() ?? { accepted: undefined, error: undefined, requested: undefined }),
      secrets: new Map(secrets),
      generations: this.#generator.snapshot(),
      check: this.#check.snapshot(),
    };
  }

  retain({ needs, check, generation }: WantedValues): void {
    if (needs.length > 0)
      this.#store ??= new ValuesStore(this.#context, (before, after) => this.#events.valuesStored(before, after));
    this.#store?.readAgainFor(generation);
    this.#store?.setNext(needs.find(({ store }) => store)?.store);
    const refs = needs.flatMap((one) => one.refs ?? []);
    this.#referred = refs.map(({ namespace, name }) => ({ ...kinds.secret, namespace, name }));
    this.#watches.retain({ objects: this.#referred });
    this.#generator.retain(needs.flatMap(({ generate }) => generate ?? []));
    this.#check.setRequest(check);
  }

  async stop(): Promise<void> {
    this.#watches.stop();
    await Promise.all([this.#store?.stop(), this.#generator.stop(), this.#check.stop()]);
  }
}
