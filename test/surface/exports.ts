import { join } from "node:path";
import { API, SymbolFlags, TypeFormatFlags } from "typescript/sync";

/** What each of `entries` exports, as the compiler sees it: a line for each name, and one for each member of a type. */
export function exportsOf(root: string, entries: string[]): string[] {
  const api = new API({ cwd: root });
  try {
    const config = join(root, "tsconfig.types.json");
    const { checker } = api.createSnapshot({ openProjects: [config] }).getConfiguredProject(config)!;
    const { NoTruncation, InTypeAlias } = TypeFormatFlags;
    const text = (type, flags = NoTruncation) => checker.typeToString(type, undefined, flags);
    const membersOf = (type) =>
      (type.isUnionType() ? [] : checker.getPropertiesOfType(type))
        .filter((member) => member.declarations.some(({ path }) => !path.includes("/node_modules/")))
        .map(
          (member) =>
            `  ${member.name.replace(/@\d+$/, "")}${member.flags & SymbolFlags.Optional ? "?" : ""}: ${text(checker.getTypeOfSymbol(member))}`,
        )
        .toSorted();

    function describe(name: string, symbol): string[] {
      const isType = symbol.flags & SymbolFlags.Type;
      const title = `${symbol.flags & SymbolFlags.Class ? "class" : isType ? "type" : "const"} ${name}`;
      const type = isType ? checker.getDeclaredTypeOfSymbol(symbol) : checker.getTypeOfSymbol(symbol);
      const members = membersOf(type);
      // The fields of a schema are listed with the CRDs.
      const whole = () => text(type, NoTruncation | InTypeAlias).replace(/^(Zod\w+)<.*/, "$1");
      return members.length > 0 ? [title, ...members] : [`${title}: ${whole()}`];
    }

    return entries.flatMap((entry) => [
      `# keelson/${entry}`,
      ...checker
        .getExportsOfModule(checker.getSymbolOfSourceFile(join(root, `src/${entry}/index.ts`))!)
        .toSorted((a, b) => a.name.localeCompare(b.name, "en"))
        .flatMap((one) => describe(one.name, one.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(one) : one)),
      "",
    ]);
  } finally {
    api.close();
  }
}
