import type { AutoRollbackSettings } from "../../api/auto-rollback.ts";
import { printable } from "../../api/text.ts";
import { duration } from "../../explain/time.ts";
import { editAutoRollback } from "../../updates/client/auto-rollback.ts";
import { type ClusterOptions, withKeelson } from "../cluster.ts";
import { printResult } from "../output.ts";

/** `after` is in milliseconds. */
export function runAutoRollback(options: ClusterOptions & { after?: number; clear?: boolean }): Promise<void> {
  const { after, clear, output } = options;
  return withKeelson(options, async (client) => {
    const { afterSeconds, requests } = await editAutoRollback(client, (settings) =>
      after || clear ? { ...settings, afterSeconds: after && after / 1000 } : settings,
    );
    await printResult(output, { afterSeconds, requests }, () => describe({ afterSeconds, requests }));
  });
}

function describe({ afterSeconds, requests = [] }: AutoRollbackSettings): string {
  const effect = (seconds = 0): string =>
    seconds > 0
      ? `rolls back by itself after failing for ${duration(seconds * 1000)}.`
      : "does not roll back by itself.";
  const lines = requests.map(
    (request) => `As requested, the update to ${request.digest} ${effect(request.afterSeconds)}`,
  );
  return printable([`By default, an update ${effect(afterSeconds)}`, ...lines].join("\n"));
}
