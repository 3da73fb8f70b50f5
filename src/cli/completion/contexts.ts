import { parseArgs } from "node:util";
import { type ClusterChoice, kubeconfigFiles } from "../../kube/credentials.ts";
import { contextNames, readConfigFiles } from "../../kube/kubeconfig-files.ts";
import type { Candidate } from "./candidates.ts";

export function choiceIn(words: string[]): ClusterChoice {
  const options = { kubeconfig: { type: "string" }, context: { type: "string" } } as const;
  // Bash makes three words of `--context=a`.
  const { values } = parseArgs({ args: words.filter((word) => word !== "="), options, strict: false });
  const [kubeconfig, context] = [values.kubeconfig, values.context].map((one) =>
    one === undefined ? one : String(one),
  );
  return { kubeconfig, context };
}

export async function contextCandidates(words: string[]): Promise<Candidate[]> {
  const names = contextNames(await readConfigFiles(kubeconfigFiles(choiceIn(words).kubeconfig)));
  const typed = words.at(-1) === "=" ? "" : (words.at(-1) ?? "");
  // Bash inserts a candidate unquoted. It also ends a word at a colon, and zsh takes what follows as a description.
  return names.filter((name) => name.startsWith(typed) && /^[\w./@+-]+$/.test(name)).map((word) => ({ word }));
}
