import type { Chain, Plan, Step } from "../plan/plan.ts";
import type { Hold } from "../readiness/verdict.ts";

const isPostHook = ({ hook }: Step): boolean => hook?.phase.startsWith("post-") === true;

/** Which steps are open to new content, given what each step blocks. At first, every step blocks its component. */
export class Order {
  readonly #plan: Plan;
  readonly #holds: Hold[];
  /** For each stage, how many of its steps block anything. */
  readonly #holding: number[];
  /** For each chain, the position of the first step that blocks it. */
  readonly #frontiers = new Map<Chain, number>();
  /** The steps that a post hook of their chain must wait for. */
  readonly #unready: Set<Step>;
  /** The first stage that has a step which blocks anything. */
  #firstHeld = 0;
  #limit = Infinity;
  /** The chains that are open although their stage is not. */
  readonly #early = new Set<Chain>();
  #confirmed: number;

  /** Stages after `confirmed` open only through `confirm`. */
  constructor(plan: Plan, confirmed: number) {
    this.#confirmed = confirmed;
    this.#plan = plan;
    this.#holds = plan.steps.map(() => "Component");
    this.#unready = new Set(plan.steps);
    this.#holding = plan.stages.map((chains) => chains.reduce((sum, { steps }) => sum + steps.length, 0));
  }

  /** The last stage that is open now. It goes back when an earlier step regresses. */
  get openStage(): number {
    const stage = Math.min(this.#firstHeld, this.#limit - 1);
    return this.#confirmed < this.#holding.length - 1 ? Math.min(stage, this.#confirmed) : stage;
  }

  /** The last stage that waits only for `confirm`, if any does. */
  get unconfirmedStage(): number | undefined {
    const stage = Math.min(this.#firstHeld, this.#limit - 1);
    return stage > this.openStage ? stage : undefined;
  }

  /** Opens the stages up to this one. Returns the steps that may have opened. */
  confirm(stage: number): Step[] {
    const before = this.openStage;
    this.#confirmed = Math.max(this.#confirmed, stage);
    return this.#openedSince(before);
  }

  /** Whether nothing but the limit keeps the next stage closed. */
  get isAtLimit(): boolean {
    return this.#firstHeld >= this.#limit && this.#limit < this.#holding.length && this.unconfirmedStage === undefined;
  }

  /** Whether a step of the open stage keeps the next one closed. */
  get isHeld(): boolean {
    return this.#firstHeld === this.openStage;
  }

  /** Opens chains before their stage, though never past the limit. Returns the steps that may have opened. */
  openEarly(chains: readonly Chain[]): Step[] {
    const added = chains.filter((chain) => !this.#early.has(chain) && chain.stage < this.#limit);
    for (const chain of added) this.#early.add(chain);
    return added.flatMap(({ steps }) => steps);
  }

  isChainOpen(chain: Chain): boolean {
    return chain.stage <= this.openStage || (this.#early.has(chain) && chain.stage < this.#limit);
  }

  isOpen(step: Step): boolean {
    const { chain, position } = step;
    if (!this.isChainOpen(chain) || position > (this.#frontiers.get(chain) ?? 0)) return false;
    return !isPostHook(step) || !chain.steps.slice(0, position).some((earlier) => this.#unready.has(earlier));
  }

  /** Returns the hooks that may have opened. */
  setReady(step: Step, ready: boolean): Step[] {
    if (!ready) this.#unready.add(step);
    return ready && this.#unready.delete(step) ? step.chain.steps.slice(step.position + 1).filter(isPostHook) : [];
  }

  /** Keeps this stage and all later ones closed. */
  setLimit(stage: number): void {
    this.#limit = stage;
  }

  /** Returns the steps that may have opened. */
  setHold(step: Step, hold: Hold): Step[] {
    const previous = this.#holds[step.index];
    if (previous === hold) return [];
    const before = this.openStage;
    const { stage } = step.chain;
    this.#holds[step.index] = hold;
    this.#holding[stage] = (this.#holding[stage] ?? 0) + Number(hold !== "Nothing") - Number(previous !== "Nothing");
    if (hold !== "Nothing") this.#firstHeld = Math.min(this.#firstHeld, stage);
    while (this.#holding[this.#firstHeld] === 0) this.#firstHeld++;
    return [...this.#moveFrontier(step, hold), ...this.#openedSince(before)];
  }

  #moveFrontier({ chain, position }: Step, hold: Hold): Step[] {
    let frontier = Math.min(this.#frontiers.get(chain) ?? 0, hold === "Component" ? position : Infinity);
    const before = frontier;
    while (frontier < chain.steps.length && this.#holds[chain.steps[frontier]?.index ?? 0] !== "Component") frontier++;
    this.#frontiers.set(chain, frontier);
    return chain.steps.slice(before + 1, frontier + 1);
  }

  #openedSince(stage: number): Step[] {
    const chains = this.#plan.stages.slice(stage + 1, this.openStage + 1).flat();
    return chains.flatMap(({ steps }) => steps.filter(({ index }) => this.#holds[index] !== "Nothing"));
  }
}
