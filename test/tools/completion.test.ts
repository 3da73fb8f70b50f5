import { expect, test } from "vitest";
import { inShell } from "../support/shell.ts";

test("fish completes commands, values and files", async () => {
  const offered = (line: string) => inShell("fish", ["-c", `keelson completion fish | source; complete -C '${line}'`]);
  expect(await offered("keelson resu")).toEqual(["resume\tEnd a pause or a suspension"]);
  expect(await offered("keelson update -o ")).toEqual(["json", "yaml"]);
  expect(await offered("keelson update --kubeconfig keel")).toEqual([expect.stringMatching(/^keelson/)]);
});

test.for([
  ["keelson resu", "keelson resume"],
  ["keelson update --output=j", "keelson update --output=json"],
  ["keelson update --kubeconfig keel", "keelson update --kubeconfig keelson"],
])("zsh completes %s", async ([typed, completed]) => {
  // Completion needs a terminal. After the tab, the line is turned into a command that prints it.
  const script = `zmodload zsh/zpty
    zpty shell zsh -f -i
    zpty -w shell 'bindkey -e; autoload -U compinit; compinit -u; source <(keelson completion zsh); echo READY$?'
    zpty -r shell out '*READY[0-9]*'
    zpty -w shell "$1"$'\\t\\001''echo LINE$? '$'\\005'' END$?'
    zpty -r shell out '*LINE[0-9]*END[0-9]*'
    print -r -- "$out"`;
  expect((await inShell("zsh", ["-c", script, "zsh", typed!])).join("\n")).toContain(`LINE0 ${completed} END0`);
});
