// The lock file, which pins each remote chart by the digest of its archive.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import * as z from "zod";
import { messageOf } from "../../api/text.ts";
import { parseWith } from "../../api/validation.ts";
import { toYaml } from "../../yaml/parse.ts";
import { fileParser } from "../format/documents.ts";
import { compareNames } from "../format/manifest.ts";
import { fileError } from "../format/release.ts";
import { throwIfAny } from "./problems.ts";
import type { RemoteChart } from "./schema.ts";

const entrySchema = z.strictObject({
  repo: z.string(),
  name: z.string(),
  /** As the platform file or a chart's dependency asks for it. */
  version: z.string(),
  /** The version that was chosen, if that differs. */
  resolved: z.string().optional(),
  digest: z.string().regex(/^sha256:[\da-f]{64}$/),
});
const lockSchema = z.strictObject({
  format: z.literal(1, "this format needs a newer Keelson"),
  charts: z.array(entrySchema),
});

export type LockEntry = z.infer<typeof entrySchema>;

export const describeChart = ({ repo, name, version }: RemoteChart): string => `${repo}/${name} ${version}`;
export const lockFileOf = (platformFile: string): string => `${platformFile.replace(/\.(ya?ml|json)$/i, "")}.lock`;

export function readLock(file: string): LockEntry[] {
  if (!existsSync(file)) return [];
  const { documents, problems } = fileParser()(file, readFileSync(file));
  throwIfAny(problems);
  try {
    return parseWith(lockSchema, documents[0]?.value, "the lock file").charts;
  } catch (error) {
    throw fileError(file, messageOf(error));
  }
}

export function lockText(entries: LockEntry[]): string {
  const charts = entries.toSorted((a, b) => compareNames(describeChart(a), describeChart(b)));
  return `# Written by \`keelson release build\`. Keep it with the platform file.\n${toYaml({ format: 1, charts })}`;
}

export function writeLock(file: string, entries: LockEntry[]): void {
  writeFileSync(file, lockText(entries));
}
