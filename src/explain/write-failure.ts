export type WriteFailure = { kind: string; name: string; refusal: string };

/** Reads upstream's sentence for a failed write. Keelson writes the same one, and upstream leaves no other record. */
export function parseWriteFailure(message: string): WriteFailure | undefined {
  const [, kind, name = "", refusal = "no reason given"] =
    /^Could not update (\S+) "(.*?)" \(\d+ of \d+\)(?:: (.*))?/s.exec(message) ?? [];
  return kind ? { kind, name, refusal } : undefined;
}
