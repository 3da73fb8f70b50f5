import type { Command } from "commander";
import { expect, test } from "vitest";
import { withFlags } from "../../../../src/cli/dashboard/commands-in-text.ts";
import { createProgram } from "../../../../src/cli/program.ts";

test.each([
  ["Lift it: keelson resume", "Lift it: keelson resume F"],
  ["See what is requested: keelson values", "See what is requested: keelson values F"],
  ["Correct it: keelson values set A=…", "Correct it: keelson values set F A=…"],
  ['Start it ("keelson start"), or ("keelson install")', 'Start it ("keelson start F"), or ("keelson install F")'],
  ["Read: kubectl logs x && kubectl delete y", "Read: kubectl F logs x && kubectl F delete y"],
  ["Run `oc -n a patch cm b`, as the cluster's owner", "Run `oc F -n a patch cm b`, as the cluster's owner"],
  ["  kubectl patch a", "  kubectl F patch a"],
  [
    "  until keelson exempt a; do kubectl patch b; kubectl patch c; done",
    "  until keelson exempt F a; do kubectl F patch b; kubectl F patch c; done",
  ],
  ["Run 'oc get a' and 'oc delete a', or $ oc adm b", "Run 'oc F get a' and 'oc F delete a', or $ oc F adm b"],
  ["Try: keelson exempt A 'oc get\noc get'", "Try: keelson exempt F A 'oc get\noc get'"],
  [
    "Try: keelson retry x\nOr, if it's late: keelson rollback",
    "Try: keelson retry F x\nOr, if it's late: keelson rollback F",
  ],
])("every command in a text gets the flags: %s", (text, expected) => {
  expect(withFlags(text, "F")).toBe(expected);
});

test.each([
  'built by "keelson release build"',
  "edited by kubectl; repaired",
  "if kubectl is not running",
  "Deployment keelson/keelson status",
])("what is no command for a cluster stays: %s", (text) => expect(withFlags(text, "F")).toBe(text));

test("an argument that looks like a command keeps its quotes", () => {
  const argument = String.raw`'a: kubectl get '\''; kubectl get b'`;
  expect(withFlags(`Try: kubectl get ${argument}`, "--context='$& x'")).toBe(
    `Try: kubectl --context='$& x' get ${argument}`,
  );
});

test("each command that takes a context gets it after its name", () => {
  const names = (command: Command, name: string): string[] => [
    ...(command.options.some(({ long }) => long === "--context") ? [name] : []),
    ...command.commands.filter((one) => one.name() !== "fleet").flatMap((one) => names(one, `${name} ${one.name()}`)),
  ];
  const all = names(createProgram(), "keelson");
  expect(all).toContain("keelson values set");
  expect(all.map((name) => withFlags(name, "F"))).toEqual(all.map((name) => `${name} F`));
});
