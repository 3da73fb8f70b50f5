import { Argument, type Command } from "commander";

// The scripts ask the command itself, so they never go out of date. With no candidates, they complete file names.
const scripts: Record<string, string> = {
  bash: `_keelson() {
  local line
  COMPREPLY=()
  while IFS= read -r line; do
    COMPREPLY+=("\${line%%$'\\t'*}")
  done < <(keelson __complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _keelson keelson`,
  zsh: `#compdef keelson
_keelson() {
  local -a offers
  offers=(\${(f)"$(keelson __complete -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  offers=("\${(@)offers/$'\\t'/:}")
  if (( \${#offers[@]} )) && [[ -n $offers[1] ]]; then _describe keelson offers; else _files; fi
}
if [[ $funcstack[1] == _keelson ]]; then _keelson "$@"; else compdef _keelson keelson; fi`,
  fish: `function __keelson_offers
  set -l words (commandline -opc)
  set -l word (commandline -ct)
  keelson __complete -- $words[2..] "$word" 2>/dev/null; or __fish_complete_path "$word"
end
complete -c keelson -f -a '(__keelson_offers)'`,
};

export function addCompletionCommand(program: Command): void {
  program
    .command("completion")
    .description("Print a script that completes commands and options in a shell")
    .addArgument(new Argument("<shell>", "the shell").choices(Object.keys(scripts)))
    .addHelpText(
      "after",
      `
Add one of these to the shell's start-up file:
  source <(keelson completion bash)
  source <(keelson completion zsh)
  keelson completion fish | source`,
    )
    .action((shell: string) => console.log(scripts[shell]));

  program
    .command("__complete", { hidden: true })
    .argument("[word...]")
    .action(async (words: string[]) => {
      const { awaitsComponent, awaitsContext, candidatesFor } = await import("./candidates.ts");
      const candidates = awaitsComponent(program, words)
        ? await (await import("./components.ts")).componentCandidates(words).catch(() => [])
        : awaitsContext(program, words)
          ? await (await import("./contexts.ts")).contextCandidates(words).catch(() => [])
          : candidatesFor(program, words);
      for (const { word, description } of candidates) console.log(description ? `${word}\t${description}` : word);
      if (candidates.length === 0) process.exitCode = 1;
    });
}
