import { sameJson } from "../../api/json.ts";
import { messageOf } from "../../api/text.ts";
import type { SelectedRelease } from "../../desired/selection.ts";
import type { AcceptedValues } from "../../desired/values/accepted.ts";
import type { GeneratedValues } from "../../desired/values/generate.ts";
import { maxQuietFailures, WorkQueue } from "../../kube/queue.ts";
import type { Declarations } from "../../release/values/declarations.ts";
import type { ParameterValue } from "../../release/values/parameters.ts";
import type { OperatorContext } from "../context.ts";

export type GenerationRequest = {
  /** Not resolved. */
  selected: SelectedRelease;
  declarations: Declarations;
  parameters: Record<string, ParameterValue>;
  accepted: AcceptedValues;
};

/** `error` is set if it keeps failing. */
export type Generation = { request: GenerationRequest; result?: GeneratedValues; error?: string };

/** Certificates with a very short life must not be renewed in a tight loop. */
const minValidMs = 1_000;

/** A result stays good once its own state has been stored, and until a renewal is due. */
export function answers({ request, result }: Generation, wanted: GenerationRequest, now: number): boolean {
  const { state } = wanted.accepted;
  return (
    request.selected === wanted.selected &&
    sameJson(request.parameters, wanted.parameters) &&
    (request.accepted === wanted.accepted || (result !== undefined && sameJson(result.state, state))) &&
    now < (result?.renewAt ?? Infinity)
  );
}

/** Makes, adopts and renews generated values in the background. It stores nothing. */
export class Generator {
  readonly #context: OperatorContext;
  readonly #queue: WorkQueue;
  #generations = new Map<string, Generation>();
  #lastId = 0;

  constructor(context: OperatorContext) {
    this.#context = context;
    this.#queue = new WorkQueue({
      run: (id) => this.#run(id),
      budget: context.client.budget,
      onFailure: (id, { error, failures }) => {
        context.log.warn({ error: messageOf(error) }, "cannot generate values; retrying");
        const generation = this.#generations.get(id);
        if (!generation || generation.error || failures <= maxQuietFailures) return;
        this.#generations.set(id, { request: generation.request, error: messageOf(error) });
        context.enqueue("now");
      },
    });
  }

  snapshot(): Generation[] {
    return [...this.#generations.values()];
  }

  /** Starts what is wanted, and forgets the rest. */
  retain(requests: readonly GenerationRequest[]): void {
    const [known, now] = [[...this.#generations], Date.now()];
    const start = (request: GenerationRequest): [string, Generation] => [String(++this.#lastId), { request }];
    const before = this.#generations;
    this.#generations = new Map(requests.map((one) => known.find(([, it]) => answers(it, one, now)) ?? start(one)));
    for (const id of this.#generations.keys()) if (!before.has(id)) this.#queue.add(id);
  }

  stop(): Promise<void> {
    this.retain([]);
    return this.#queue.stop();
  }

  async #run(id: string): Promise<void> {
    const { client, enqueue } = this.#context;
    const { request } = this.#generations.get(id) ?? {};
    if (!request) return;
    const { selected, declarations, parameters, accepted } = request;
    const { generateValues } = await import("../../desired/values/generate.ts");
    const { renewAt, ...made } = await generateValues({
      declarations,
      manifests: selected.manifests,
      parameters,
      salt: accepted.salt,
      stored: accepted.state,
      readLive: (ref) => client.get(ref),
      now: Date.now(),
    });
    const result = { ...made, renewAt: renewAt && Math.max(renewAt, Date.now() + minValidMs) };
    if (this.#generations.has(id)) this.#generations.set(id, { request, result });
    enqueue("now");
  }
}
