// The file in which a release declares its parameters and generated values.
import * as z from "zod";
import { canonicalJson, parseJson } from "../../api/json.ts";
import { parseDocument } from "../../api/validation.ts";
import { definitionName, type Definitions, definitionSchema, isDerived } from "./definitions.ts";
import { type Parameters, parametersSchema } from "./parameters.ts";
import { namesIn } from "./references.ts";

/** It is named like a manifest, so that a Keelson that cannot fill in values refuses the release and applies nothing. */
export const declarationsFile = "release-manifests/release-values.json";

const fileSchema = z.strictObject({
  format: z.literal(1, "this format needs a newer Keelson"),
  parameters: parametersSchema,
  /** By profile. */
  definitions: z.record(z.string(), z.record(z.string().regex(definitionName), definitionSchema)),
});

/** For one profile. */
export type Declarations = { parameters: Parameters; definitions: Definitions };

export function writeDeclarations(parameters: Parameters, definitions: Record<string, Definitions>): Buffer {
  const sorted = parseJson(canonicalJson({ format: 1, parameters, definitions }));
  return Buffer.from(`${JSON.stringify(sorted, undefined, 2)}\n`);
}

export function readDeclarations(bytes: Uint8Array, profile: string): Declarations {
  const { parameters, definitions } = parseDocument(fileSchema, bytes, "the file");
  return { parameters, definitions: definitions[profile] ?? {} };
}

/** The parameters and generated values that the references in `text` stand for, with derived values expanded. */
export function sourcesOf(declarations: Declarations, text: string): string[] {
  const names = new Set(namesIn(text));
  const derivedFrom = (name: string): string | undefined => {
    const definition = declarations.definitions[name];
    return definition && isDerived(definition) ? definition.of : undefined;
  };
  // The loop also visits the names that it adds.
  for (const name of names) for (const source of namesIn(derivedFrom(name) ?? "")) names.add(source);
  return [...names].filter((name) => derivedFrom(name) === undefined);
}

/** Whether nothing may show this parameter's or generated value, or let it be tested. */
export function isSecretValue({ parameters, definitions }: Declarations, name: string): boolean {
  const type = definitions[name]?.type;
  return parameters[name]?.secret === true || type === "random" || type === "key";
}
