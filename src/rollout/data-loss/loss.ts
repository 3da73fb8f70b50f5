import { stringAt } from "../../api/json.ts";
import type { KubeObject, ObjectRef } from "../../api/object.ts";
import { shellWord } from "../../api/text.ts";

/** The name of the precondition. */
export const dataLossCheck = "DataLoss";

/** Data that a step would destroy. It holds names, never values. */
export type Loss = {
  object: ObjectRef;
  /** A sentence that names the object. */
  message: string;
  /** The command that keeps it. */
  keep: string;
};

export function isBound(storage: KubeObject): boolean {
  return stringAt(storage, "status", "phase") === "Bound" && !storage.metadata.deletionTimestamp;
}

export class DataLossError extends Error {
  readonly losses: Loss[];
  /** A waiver is for an update, and never lets a repair lose data. */
  readonly waivable: boolean;

  constructor(losses: Loss[], waivable: boolean) {
    super(losses.map(({ message }) => message).join("; "));
    this.losses = losses;
    this.waivable = waivable;
  }
}

const maxListed = 50;

/** Lists the losses under the command that prevents each. Without `image`, no waiver is offered. */
export function describeLosses(losses: readonly Loss[], image: string | undefined, isRollback = false): string {
  const opening =
    image === undefined
      ? "It goes on once you have run these commands, which need it to be installed:"
      : `To go ahead: ${isRollback ? `keelson rollback --waive ${dataLossCheck}` : waiveCommand(image)}`;
  return [opening, ...lossLines(losses)].join("\n");
}

/** A waiver names a release, so there is none for values. */
export function describeLossesOfValues(losses: readonly Loss[]): string {
  const opening =
    "the values would destroy data. To give it up, run the command below, and then scale or delete by hand:";
  return [opening, ...lossLines(losses)].join("\n");
}

function lossLines(losses: readonly Loss[]): string[] {
  const listed = losses.slice(0, maxListed);
  const lines = [...new Set(listed.map(({ keep }) => keep))].flatMap((command) => [
    ...listed.filter(({ keep }) => keep === command).map(({ message }) => `- ${message}`),
    `  To keep that: ${command}`,
  ]);
  const more = losses.length > maxListed ? [`- and ${losses.length - maxListed} more, which "keelson diff" lists`] : [];
  return [...lines, ...more];
}

/** A waiver holds for one digest. An empty `image` stands for a release that is not published yet. */
function waiveCommand(image: string): string {
  const consent = image && !image.includes("@") ? "--force" : `--waive ${dataLossCheck}`;
  return `keelson update --to-image ${/^[\w./:@-]+$/.test(image) ? image : shellWord(image || "IMAGE")} ${consent}`;
}
