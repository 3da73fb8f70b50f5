// Releases that declare values, written by hand.
import { defaultProfile } from "../../src/release/format/release.ts";
import { declarationsFile, writeDeclarations } from "../../src/release/values/declarations.ts";

export const declaring = (parameters, definitions = {}) => ({
  [declarationsFile]: writeDeclarations(parameters, { [defaultProfile]: definitions }),
});

export const randomText = { type: "random", length: 24, alphabet: "abcdefghijklmnopqrstuvwxyz0123456789" };

export function secret(namespace: string, name: string, stringData: Record<string, string> = {}) {
  return { apiVersion: "v1", kind: "Secret", metadata: { namespace, name }, stringData };
}
