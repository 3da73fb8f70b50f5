import { createHash } from "node:crypto";

export type Dice = ReturnType<typeof diceOf>;

/** Choices that follow from a name alone. Each concurrent activity takes its own, so that timing changes no choice. */
export function diceOf(name: string) {
  let throws = 0;
  const fraction = () => createHash("sha256").update(`${name}/${throws++}`).digest().readUInt32BE() / 2 ** 32;
  const between = (least: number, most: number) => least + Math.floor(fraction() * (most - least + 1));
  return {
    between,
    chance: (probability: number) => fraction() < probability,
    pick: <T>(choices: readonly T[]): T => choices[between(0, choices.length - 1)]!,
  };
}
