/** Repairs of one object that were each undone soon afterwards. */
export type Fight = { rounds: number; repairedAt: number; rivals: string[] };

/** Enough for a person or a script that makes one mistake several times. A controller uses them up at once. */
const freeRounds = 8;
export const calmMs = 10_000;
const longestPauseMs = 5 * 60_000;

export function afterRepair(fight: Fight | undefined, driftedAt: number, now: number, managers: string[]): Fight {
  const goesOn = fight && driftedAt - fight.repairedAt < calmMs;
  return {
    rounds: goesOn ? fight.rounds + 1 : 1,
    repairedAt: now,
    rivals: managers.length > 0 || !goesOn ? managers : fight.rivals,
  };
}

/** When the object may be repaired again, and when the fight is over if it is left alone. Undefined when there is none. */
export function truceOf(fight: Fight | undefined): { repairAt: number; endsAt: number } | undefined {
  if (!fight || fight.rounds <= freeRounds) return undefined;
  const pauseMs = Math.min(longestPauseMs, 1000 * 2 ** (fight.rounds - freeRounds - 1));
  return { repairAt: fight.repairedAt + pauseMs, endsAt: fight.repairedAt + calmMs };
}
