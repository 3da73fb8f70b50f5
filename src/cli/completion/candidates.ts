import type { Command, Option } from "commander";

export type Candidate = { word: string; description?: string };
/** `openOption` is an option that still needs its value. */
type Position = { command: Command; operands: number; openOption: Option | undefined };

/** The completions of the last of `words`, which follow the program's name. */
export function candidatesFor(program: Command, words: readonly string[]): Candidate[] {
  const { command, operands, openOption } = positionAfter(program, words.slice(0, -1));
  // Bash makes three words of `--output=json`. Other shells leave it as one.
  const word = openOption && words.at(-1) === "=" ? "" : (words.at(-1) ?? "");
  const [, flag] = /^(--[^=]+)=/.exec(word) ?? [];
  const help = command.createHelp();
  const choices = (names: readonly string[] = [], prefix = ""): Candidate[] =>
    names.map((name) => ({ word: prefix + name }));
  const all = (): Candidate[] => {
    if (openOption) return choices(openOption.argChoices);
    if (flag) return choices(optionNamed(command, flag)?.argChoices, `${flag}=`);
    if (word.startsWith("-"))
      return help
        .visibleOptions(command)
        .flatMap(({ long, description }) => (long ? [{ word: long, description }] : []));
    const commands = operands === 0 ? help.visibleCommands(command) : [];
    return [
      ...commands.map((one) => ({ word: one.name(), description: help.subcommandDescription(one) })),
      ...choices(command.registeredArguments[operands]?.argChoices),
    ];
  };
  return all().filter((candidate) => candidate.word.startsWith(word));
}

/** Whether the last of `words` is where a command takes a component, which only the cluster knows. */
export function awaitsComponent(program: Command, words: readonly string[]): boolean {
  const { command, operands, openOption } = positionAfter(program, words.slice(0, -1));
  const isOperand = !openOption && !words.at(-1)?.startsWith("-") && words[0] !== "help";
  return isOperand && command.registeredArguments[operands]?.name() === "component";
}

/** Whether the last of `words` is the name of a kubeconfig's context. */
export function awaitsContext(program: Command, words: readonly string[]): boolean {
  const flag = positionAfter(program, words.slice(0, -1)).openOption?.long;
  return flag === "--context" || (flag === "--cluster" && !words.includes("--cluster-api"));
}

function positionAfter(program: Command, words: readonly string[]): Position {
  const position: Position = { command: program, operands: 0, openOption: undefined };
  for (const word of words) {
    const { command, operands, openOption } = position;
    const next = operands === 0 ? command.commands.find((one) => one.name() === word) : undefined;
    if (openOption) position.openOption = word === "=" ? openOption : undefined;
    else if (word.startsWith("-"))
      position.openOption = [optionNamed(command, word)].find((option) => option?.required);
    else if (next) position.command = next;
    else if (word !== "help") position.operands++;
  }
  return position;
}

function optionNamed(command: Command, flag: string): Option | undefined {
  return command.options.find(({ long, short }) => flag === long || flag === short);
}
