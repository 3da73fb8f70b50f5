import type { ParsedSnapshot } from "./parse-snapshot.ts";

/** Why a change of values is refused. If no values are in force, ReleaseAccepted or a problem says that instead. */
export function valuesRefusalOf({ releaseState, history, problems }: ParsedSnapshot): string | undefined {
  const isInForce = history.length > 0 && !problems.some(({ reason }) => reason === "ValuesLost");
  return isInForce ? releaseState?.status.values?.refusal : undefined;
}

/** The command that the operator's refusal ends with, if it has one. */
export function valuesRemedy(refusal = ""): string[] {
  const [, command] = /^.*: (keelson (?:values set|update) .*)$/.exec(refusal) ?? [];
  return command ? [`Give the values: ${command}`] : [];
}
