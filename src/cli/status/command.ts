import { type Command, InvalidArgumentError, Option } from "commander";
import { objectStates } from "../../explain/objects/object.ts";
import { lazy } from "../lazy.ts";
import { fromOption, withClusterOptions } from "../options/cluster.ts";
import { outputOption } from "../output.ts";

const states = Object.keys(objectStates);

function stateName(text: string): string {
  const state = states.find((one) => one.toLowerCase() === text.toLowerCase());
  if (state) return state;
  throw new InvalidArgumentError(`Expected one of ${states.join(", ")}.`);
}

export function addStatusCommand(program: Command): void {
  withClusterOptions(program.command("status"))
    .summary("Show the version and the progress of an update")
    .description(
      "Show the version, progress by run level, operators, waits and recent repairs, or the release's objects",
    )
    .argument("[object...]", "an object, as KIND/NAME or KIND/NAMESPACE/NAME, or a KIND to list")
    .option("-n, --namespace <name>", "the object's namespace, or list the objects in this one")
    .addOption(
      new Option("-A, --all-namespaces", "look in every namespace, which is the default").conflicts("namespace"),
    )
    .option("--search <text>", "list the objects with these words in their kind, namespace, name or file")
    .option("--state <state>", "list the objects in this state, such as failing, waiting or queued", stateName)
    .option("--component <name>", "list the objects of this component")
    .option("--level <number>", "list the objects of this run level")
    .addOption(fromOption().conflicts("watch"))
    .option("-w, --watch", "keep showing changes until Ctrl-C")
    .addOption(outputOption())
    .action(lazy(async () => (await import("./run.ts")).runStatus));
}
