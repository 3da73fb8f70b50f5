// Reads the messages that another process left in a status, where no field holds the same information.

// Upstream's messages, in ClusterVersion's conditions. Keelson writes the same sentences.

export type WriteFailure = { kind: string; name: string; error: string; isKindMissing: boolean };

export function parseWriteFailure(message: string): WriteFailure | undefined {
  const [, kind, name = "", error = "no reason given"] =
    /^Could not update (\S+) "(.*?)" \(\d+ of \d+\)(?:: (.*))?/s.exec(message) ?? [];
  return kind ? { kind, name, error, isKindMissing: error.includes("does not recognize this resource") } : undefined;
}

/** The separate errors in the message of Failing. */
export function splitErrors(message: string): string[] {
  return message.replace(/^Multiple errors are preventing progress:\s*\* /, "").split("\n* ");
}

/** Whether one of those errors is about the ClusterOperator `name`. */
export function isAboutOperator(error: string, name: string): boolean {
  return /^(Cluster operators?|Some cluster operators) /.test(error) && error.split(/[\s,]+/).includes(name);
}

/** The operators that one of those errors calls unavailable or degraded. */
export function unhealthyOperatorsIn(error: string): string[] {
  return /^Cluster operators? (.+?) (?:is|are) (?:not available|degraded)$/.exec(error)?.[1]?.split(", ") ?? [];
}

/** The words of a message that stand where it lists operators. Not every one is an operator's name. */
export function operatorNamesIn(message: string): string[] {
  const lists = message.match(/(?<=\b(?:on|operators?:?|updating:) )[^:\n]+/g) ?? [];
  return lists.flatMap((list) => list.split(/[\s,]+/));
}

/** Whether the message of Progressing reports a wait. */
export function reportsWait(message: string): boolean {
  return /waiting (up to|on) /.test(message);
}

// The messages of verdicts in ReleaseState. These are taken apart only for display.

/** The message without the object's key and the closing advice, which a finding shows in other fields. */
export function shortMessage(message: string, key: string): string {
  return withoutAdvice(message.replace(`${key} `, "it "));
}

export function withoutAdvice(message: string): string {
  return message.replace(/\. (?:To (?:run it again|leave that to them):|This admission check is) .*/s, "");
}

export function parseDataLoss(message: string): { losses: string[]; commands: string[] } {
  const [, ...lines] = message.split("\n");
  return {
    losses: lines.filter((line) => line.startsWith("- ")).map((line) => line.slice(2)),
    commands: message.match(/(?:To go ahead|To keep that): .*/g) ?? [],
  };
}

/** The error may quote a webhook. So only `start`, which names the object, and then quoted fields make a command. */
export function exemptCommandIn(error: string, start: string): string | undefined {
  const [, rest = ""] = error.split(`: ${start}`);
  const fields = /^(?: (?!'?-)(?:[\w./=-]+|'[^']*'(?:\\''[^']*')*))+$/.exec(withoutAdvice(rest))?.[0];
  return fields && start + fields;
}
