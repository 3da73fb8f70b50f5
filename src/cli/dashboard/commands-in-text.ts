// The commands in a view come from findings, and from messages that the cluster wrote. None of them names a cluster.
import type { View } from "../../web/view.ts";

/** Keelson's commands that take `--context`. It has to follow the last word of the command's name. */
const ofKeelson =
  "values(?: list| set| unset)?|helm (?:retire|restore)|allow-restart|auto-rollback|diff|exempt|explain|gather|install|" +
  "notifications|pause|prune|resume|retry|rollback|start|status|suspend|uninstall|update|windows|dashboard";
/** Wherever it stands, since a command that is missed acts on the current context. A slash makes it an object's name. */
const name = String.raw`(?<![\w./-])(?:keelson (?:${ofKeelson})(?![\w-])|(?:kubectl|oc)(?= (?!(?:is|was|has|and|or) )[a-z-]))`;
const quotedArgument = String.raw`(?<=[ =])'[^']*'(?:\\''[^']*')*`;
/** A command that a sentence quotes, or else one with the rest of its line, where quotes are a shell's. */
const commands = new RegExp(`(?<=')${name}[^'\\n]*|${name}(?:${quotedArgument}|.)*`, "g");
const nameOrQuoted = new RegExp(`(${name})|${quotedArgument}`, "g");

/** Adds `flags` to each command in `text`. A quoted argument stays as it is, or a quote in `flags` would end it. */
export function withFlags(text: string, flags: string): string {
  const add = (found: string, command?: string): string => (command ? `${command} ${flags}` : found);
  return text.replaceAll(commands, (line) => line.replaceAll(nameOrQuoted, add));
}

/** Makes every command in the view act on one cluster. `flags` are quoted for a shell already. */
export function forCluster(view: View, flags: string): View {
  const add = (_key: string, value: unknown): unknown => (typeof value === "string" ? withFlags(value, flags) : value);
  // oxlint-disable-next-line typescript/no-unsafe-assignment -- only the content of strings changes
  const changed: View = JSON.parse(JSON.stringify(view, add));
  return { ...changed, flags };
}
