import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import * as z from "zod";
import { groupBy } from "../api/group-by.ts";
import { messageOf } from "../api/text.ts";
import { parseWith } from "../api/validation.ts";
import { parseYamlDocuments } from "../yaml/parse.ts";
import { decodeText } from "../yaml/decode.ts";
import { pluginSchema } from "./auth-plugins.ts";

/** Room for over a thousand clusters with their certificates. */
const maxFileBytes = 16 * 2 ** 20;

const text = z.string().nullish();
const extensionsSchema = z.array(z.object({ name: z.string(), extension: z.json().optional() })).nullish();

const clusterSchema = z.object({
  server: z.string(),
  "certificate-authority": text,
  "certificate-authority-data": text,
  "insecure-skip-tls-verify": z.boolean().nullish(),
  "tls-server-name": text,
  "proxy-url": text,
  extensions: extensionsSchema,
});

const userSchema = pluginSchema.extend({
  token: text,
  tokenFile: text,
  username: text,
  password: text,
  "client-certificate": text,
  "client-certificate-data": text,
  "client-key": text,
  "client-key-data": text,
  as: text,
  "as-uid": text,
  "as-groups": z.array(z.string()).nullish(),
  "as-user-extra": z.record(z.string(), z.array(z.string())).nullish(),
});

const contextSchema = z.object({ cluster: z.string(), user: text, namespace: text });
const entries = z.array(z.looseObject({ name: z.string() })).nullish();
const fileSchema = z.object({ "current-context": text, clusters: entries, users: entries, contexts: entries });

type EntryKind = "cluster" | "user" | "context";
type RawEntry = NonNullable<z.infer<typeof entries>>[number];
/** Entries are by name. A name has several only in a faulty file. */
export type ConfigFile = { path: string; current?: string | null } & Record<EntryKind, Map<string, RawEntry[]>>;
/** An entry's paths are relative to the `file` that defines it. */
type Entry<T> = T & { name: string; file: string };
export type Cluster = Entry<z.infer<typeof clusterSchema>>;
export type User = Entry<z.infer<typeof userSchema>>;
export type Context = { name: string; namespace: string | undefined; cluster: Cluster; user: User };

export function readConfigFiles(paths: string[]): Promise<ConfigFile[]> {
  return Promise.all(paths.map(readConfigFile));
}

/** The chosen context, or else the current one, with its cluster and user. */
export function findContext(files: ConfigFile[], chosen: string | undefined): Context {
  const name = chosen ?? files.map(({ current }) => current).find(Boolean);
  if (!name) throw new Error(`kubeconfig ${pathsOf(files)} has no current-context; choose one with --context`);
  const context = findEntry(files, "context", name, contextSchema);
  const cluster = findEntry(files, "cluster", context.cluster, clusterSchema);
  const user = context.user ? findEntry(files, "user", context.user, userSchema) : { name: "", file: "" };
  return { name, namespace: context.namespace || undefined, cluster, user };
}

export function contextNames(files: ConfigFile[]): string[] {
  return [...new Set(files.flatMap(({ context }) => [...context.keys()]))];
}

export function contextExtension(files: ConfigFile[], context: string, extension: string): unknown {
  const { extensions } = findEntry(files, "context", context, z.object({ extensions: extensionsSchema }));
  return extensions?.find(({ name }) => name === extension)?.extension;
}

export function parseConfigFile(bytes: Uint8Array, path: string): ConfigFile {
  const [first] = parseYamlDocuments(decodeText(bytes));
  const { "current-context": current, clusters, users, contexts } = parseWith(fileSchema, first?.value ?? {}, "it");
  return { path, current, cluster: byName(clusters), user: byName(users), context: byName(contexts) };
}

function byName(list: z.infer<typeof entries>): Map<string, RawEntry[]> {
  return new Map(groupBy(list ?? [], ({ name }) => name).map((group) => [group[0].name, group]));
}

async function readConfigFile(path: string): Promise<ConfigFile> {
  try {
    // The file may be a pipe, whose size is unknown until it is read.
    const bytes = await buffer(createReadStream(path, { end: maxFileBytes }));
    if (bytes.length > maxFileBytes) throw new Error(`it is larger than the limit of ${maxFileBytes / 2 ** 20} MiB`);
    return parseConfigFile(bytes, path);
  } catch (error) {
    throw new Error(`cannot read kubeconfig ${path}: ${messageOf(error)}`, { cause: error });
  }
}

const pathsOf = (files: ConfigFile[]): string => files.map(({ path }) => path).join(", ");

/** As in kubectl, the first file that has a name defines it. */
function findEntry<T>(files: ConfigFile[], what: EntryKind, name: string, schema: z.ZodType<T>): Entry<T> {
  for (const file of files) {
    const [entry, duplicate] = file[what].get(name) ?? [];
    // kubectl refuses such a file too. A guess could pick the wrong cluster.
    if (duplicate) throw new Error(`kubeconfig ${file.path} has two ${what}s named "${name}"`);
    if (entry)
      return { ...parseWith(schema, entry[what] ?? {}, `${what} "${name}" in ${file.path}`), name, file: file.path };
  }
  throw new Error(`kubeconfig ${pathsOf(files)} has no ${what} "${name}"`);
}
