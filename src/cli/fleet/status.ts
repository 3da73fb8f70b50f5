import { findFleet, type FleetChoice } from "../../fleet/clusters.ts";
import type { FleetStatus } from "../../fleet/row.ts";
import { shutdownSignal } from "../../kube/signals.ts";
import { documentPrinter, type OutputFormat, printResult } from "../output.ts";
import { canRedraw, redrawing } from "../status/screen.ts";
import { readFleet } from "./read.ts";
import { changedRows, fleetFrame, fleetText } from "./status-text.ts";
import { watchFleet } from "./watch.ts";

type Options = FleetChoice & { timeout?: number; watch?: boolean; output?: OutputFormat };

export async function runFleetStatus(options: Options): Promise<void> {
  const { timeout: timeoutMs, watch, output } = options;
  const fleet = await findFleet(options, timeoutMs);
  if (watch) {
    const show = output ? await documentPrinter(output) : screen(process.stdout);
    return watchFleet(fleet, { timeoutMs, signal: shutdownSignal() }, show);
  }
  const status = await readFleet(fleet.clusters, { timeoutMs });
  return printResult(output, status, () => fleetText(status));
}

/** Redraws in place on a terminal. Anywhere else, the table is followed by a line for each change. */
function screen(output: NodeJS.WriteStream): (status: FleetStatus) => void {
  let last: FleetStatus | undefined;
  if (!canRedraw(output))
    return (status) => {
      for (const line of last ? changedRows(last, status, Date.now()) : [fleetText(status)]) console.log(line);
      last = status;
    };
  const draw = redrawing(output);
  output.on("resize", () => last && draw(fleetFrame(last, output)));
  return (status) => draw(fleetFrame((last = status), output));
}
