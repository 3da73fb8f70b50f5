import { type Command, InvalidArgumentError, Option } from "commander";
import { lazy } from "../lazy.ts";
import { withClusterOptions } from "../options/cluster.ts";
import { milliseconds } from "../options/values.ts";
import { outputOption } from "../output.ts";

function instant(text: string): number {
  const time = /^\d{4}-\d\d-\d\dT\d\d:\d\d(?::\d\d)?(?:Z|[+-]\d\d:\d\d)$/.test(text) ? Date.parse(text) : NaN;
  if (Number.isNaN(time)) throw new InvalidArgumentError("Expected a time with its zone, such as 2030-01-31T18:00Z.");
  // Date.parse takes 31 February for a day in March.
  const day = text.slice(0, 10);
  if (!new Date(day).toISOString().startsWith(day)) throw new InvalidArgumentError(`There is no day ${day}.`);
  return time;
}

function runLevel(text: string): string {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError("Expected a number, such as 50.");
  return text;
}

function withExpiry(command: Command, what: string): Command {
  return command
    .addOption(new Option("--for <duration>", `${what} after this long`).argParser(milliseconds).conflicts("until"))
    .option("--until <time>", `${what} at this time, such as 2030-01-31T18:00Z`, instant);
}

const confirmationOption = (): Option =>
  new Option("--timeout <duration>", "how long to wait for the operator to confirm")
    .argParser(milliseconds)
    .default(30_000, "30s");

/** The commands that edit ReleaseState's spec. */
export function addControlCommands(program: Command): void {
  const add = (name: string, summary: string): Command => withClusterOptions(program.command(name).summary(summary));

  withExpiry(add("pause", "Hold updates at a barrier"), "resume")
    .description("Hold this update, or the next, at a barrier between run levels. Repair goes on meanwhile")
    .requiredOption("--reason <text>", "why, for whoever finds the cluster paused")
    .option("--before-run-level <level>", "go on up to this run level (default: the next barrier)", runLevel)
    .action(lazy(async () => (await import("./pause.ts")).pause));

  withExpiry(add("suspend", "Stop repairing and updating a component"), "resume")
    .description("Stop repair and updates of a component or of everything or, with no arguments, list the suspensions")
    .argument("[component]", "a component of the release (default: everything)")
    .option("--reason <text>", "why, for whoever finds it suspended")
    .addOption(confirmationOption())
    .addOption(outputOption())
    .action(lazy(async () => (await import("./suspend.ts")).runSuspend));

  add("resume", "End a pause or a suspension")
    .description("End a pause or, if there is none, a suspension, and tell what is then repaired")
    .argument("[component]", "end the suspension of this component, and leave a pause")
    .option("--suspensions", "end every suspension, and leave a pause")
    .addOption(confirmationOption())
    .action(lazy(async () => (await import("./resume.ts")).runResume));

  add("windows", "Show or set the maintenance windows")
    .description("Show the maintenance windows, outside which no update starts, or replace them")
    .argument("[window...]", 'such as "Mon-Fri 22:00-02:00 Europe/Berlin" or "Sat,Sun 01:30+4h UTC"')
    .option("--clear", "remove every window, so that updates may start at any time")
    .addOption(outputOption())
    .action(lazy(async () => (await import("./windows.ts")).runWindows));

  add("auto-rollback", "Show or set when a failing update rolls back")
    .description("Show after how long a failing update rolls back by itself, or set that for the cluster")
    .option("--after <duration>", "roll back an update that has been failing for this long", milliseconds)
    .addOption(new Option("--clear", "remove the cluster's setting").conflicts("after"))
    .addOption(outputOption())
    .action(lazy(async () => (await import("./auto-rollback.ts")).runAutoRollback));

  withExpiry(add("exempt", "Leave single fields of an object to others"), "end the exemption")
    .description("Exempt fields of an object from repair and from updates or, with no arguments, list the exemptions")
    .argument("[kind]", "with its group, such as Deployment.apps or ConfigMap")
    .argument("[name]", "namespace/name, or the name of a cluster-scoped object")
    .argument("[field...]", "such as spec.replicas or spec.template.spec.containers[web].resources")
    .option("--keep", "never delete the object, even if a release marks it for deletion or asks to recreate it")
    .option("--remove", "end the exemption of these fields, or of all the object's fields")
    .addOption(outputOption())
    .action(lazy(async () => (await import("./exempt.ts")).runExempt));

  add("allow-restart", "Let a takeover restart a workload")
    .description("Let a takeover restart workloads or run Jobs again or, with no arguments, list what it holds back")
    .argument("[object...]", "kind/namespace/name, such as deployment/shop/web")
    .action(lazy(async () => (await import("./allow-restart.ts")).runAllowRestart));

  add("retry", "Run a failed Job again")
    .description("Run a Job or hook again that has failed, or that has gone with its outcome unseen")
    .argument("<job>", "namespace/name, or the name alone")
    .option("--skip", "do not run it, and count it as having succeeded")
    .action(lazy(async () => (await import("./retry.ts")).runRetry));
}
