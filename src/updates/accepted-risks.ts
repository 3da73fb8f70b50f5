/** How upstream, and earlier versions of Keelson, began every risk, even one that refused nothing. */
const failedPrefix = /Precondition "\w+" failed because of "([^"]+)": /;

/** A history entry's `acceptedRisks` as people should read it. Having no channel is no risk. */
export function risksToShow(acceptedRisks = ""): string | undefined {
  const lines = acceptedRisks.split("\n").filter((line) => failedPrefix.exec(line)?.[1] !== "NoChannel");
  return lines.map((line) => line.replace(failedPrefix, "$1: ")).join("\n") || undefined;
}
