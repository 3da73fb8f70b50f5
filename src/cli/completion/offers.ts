import type { Command, Option } from "commander";

export type Offer = { word: string; description?: string };
type Place = { command: Command; operands: number; awaited: Option | undefined };

/** What the last of `words`, which follow the program's name, could become. */
export function offersFor(program: Command, words: readonly string[]): Offer[] {
  const { command, operands, awaited } = placeAfter(program, words.slice(0, -1));
  // Bash makes three words of `--output=json`. Other shells leave it as one.
  const word = awaited && words.at(-1) === "=" ? "" : (words.at(-1) ?? "");
  const [, flag] = /^(--[^=]+)=/.exec(word) ?? [];
  const help = command.createHelp();
  const choices = (names: readonly string[] = [], prefix = ""): Offer[] =>
    names.map((name) => ({ word: prefix + name }));
  const all = (): Offer[] => {
    if (awaited) return choices(awaited.argChoices);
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
  return all().filter((offer) => offer.word.startsWith(word));
}

function placeAfter(program: Command, words: readonly string[]): Place {
  const place: Place = { command: program, operands: 0, awaited: undefined };
  for (const word of words) {
    const { command, operands, awaited } = place;
    const next = operands === 0 ? command.commands.find((one) => one.name() === word) : undefined;
    if (awaited) place.awaited = word === "=" ? awaited : undefined;
    else if (word.startsWith("-")) place.awaited = [optionNamed(command, word)].find((option) => option?.required);
    else if (next) place.command = next;
    else if (word !== "help") place.operands++;
  }
  return place;
}

function optionNamed(command: Command, flag: string): Option | undefined {
  return command.options.find(({ long, short }) => flag === long || flag === short);
}
