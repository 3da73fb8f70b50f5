import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { tryParseJson } from "../../api/json.ts";
import { messageOf } from "../../api/text.ts";
import { parseDocument } from "../../api/validation.ts";
import type { RegistryOptions } from "./options.ts";
import { runPlugin } from "./plugin.ts";
import { canonicalRegistry, type ImageReference } from "./reference.ts";

export type Credential = { username: string; password: string } | { identityToken: string } | { bearer: string };

const optionalText = z.string().nullish();
const entrySchema = z.object({
  auth: optionalText,
  username: optionalText,
  password: optionalText,
  identitytoken: optionalText,
  registrytoken: optionalText,
});
const authsSchema = z.record(z.string(), entrySchema);
type Auths = z.infer<typeof authsSchema>;
const configSchema = z.object({
  auths: authsSchema.nullish(),
  credsStore: optionalText,
  credHelpers: z.record(z.string(), z.string()).nullish(),
});
const helperOutputSchema = z.object({ Username: z.string(), Secret: z.string() });

/** The file that `docker login` or `podman login` wrote, if there is one. The operator does not use it. */
export function defaultAuthFile(env: NodeJS.ProcessEnv = process.env): string | undefined {
  const candidates = env.DOCKER_CONFIG
    ? [join(env.DOCKER_CONFIG, "config.json")]
    : [
        join(homedir(), ".docker/config.json"),
        env.XDG_RUNTIME_DIR && join(env.XDG_RUNTIME_DIR, "containers/auth.json"),
        join(homedir(), ".config/containers/auth.json"),
      ];
  return [env.REGISTRY_AUTH_FILE, ...candidates].find((path) => path && existsSync(path));
}

/**
 * The logins for a repository, in the order to try them. A plugin runs only if those before it were refused. If it
 * fails, the rest are still tried, and the failure is added to `problems`.
 */
export async function* credentialsFor(
  image: ImageReference,
  { pullSecrets = [], authFile, credentialProviders = [], signal }: RegistryOptions,
  problems: string[] = [],
): AsyncGenerator<Credential> {
  async function* orProblem(credentials: AsyncIterable<Credential> | Iterable<Credential>): AsyncGenerator<Credential> {
    try {
      yield* credentials;
    } catch (error) {
      signal?.throwIfAborted();
      problems.push(messageOf(error));
    }
  }
  for (const text of pullSecrets) yield* orProblem(inPullSecret(text, image));
  if (authFile) {
    const { auths, credHelpers, credsStore } = await readAuthFile(authFile);
    const own = Object.entries(credHelpers ?? {}).find(([key]) => scopeOf(key).host === image.registry);
    const helper = own?.[1] ?? credsStore;
    if (helper) yield* orProblem(runHelper(helper, image.registry, signal));
    yield* matchingCredentials(auths ?? {}, image);
  }
  for (const provider of credentialProviders) yield* orProblem(provider.loginsFor(image, signal));
}

/** A Secret never chooses a program to run, so its credential helpers are ignored. */
function* inPullSecret(text: string, image: ImageReference): Generator<Credential> {
  const what = "keelson-pull-secret or OpenShift's pull-secret";
  const { auths } = parseDocument(configSchema, text, what);
  yield* matchingCredentials(auths ?? parseDocument(authsSchema, text, what), image);
}

async function readAuthFile(path: string): Promise<z.infer<typeof configSchema>> {
  const text = await readFile(path, "utf8").catch((error: unknown) => {
    throw new Error(`cannot read the registry logins: ${messageOf(error)}`);
  });
  const config = parseDocument(configSchema, text.trim() || "{}", path);
  // The older `.dockercfg` has its logins at the top level.
  return { ...config, auths: config.auths ?? authsSchema.safeParse(tryParseJson(text.trim())).data };
}

/** Keys come as hosts, `host/path` prefixes, `*.domain` patterns and URLs such as `https://host/v1/`. */
function scopeOf(key: string): { host: string; path: string } {
  const [host = "", ...parts] = key.replace(/^https?:\/\//, "").split("/");
  const path = parts.filter(Boolean).join("/");
  return { host: canonicalRegistry(host), path: /^v[12]$/.test(path) ? "" : path };
}

function matchingCredentials(auths: Auths, { registry, repository }: ImageReference): Credential[] {
  return Object.entries(auths)
    .map(([key, entry]) => ({ ...scopeOf(key), entry }))
    .filter(({ host }) => host === registry || host === registry.replace(/^[^.]+\./, "*."))
    .filter(({ path }) => path === "" || `${repository}/`.startsWith(`${path}/`))
    .toSorted((a, b) => b.path.length - a.path.length || Number(b.host === registry) - Number(a.host === registry))
    .flatMap(({ entry }) => credentialIn(entry));
}

function credentialIn(entry: z.infer<typeof entrySchema>): Credential[] {
  if (entry.registrytoken) return [{ bearer: entry.registrytoken }];
  if (entry.identitytoken) return [{ identityToken: entry.identitytoken }];
  if (!entry.auth) return entry.username ? [{ username: entry.username, password: entry.password ?? "" }] : [];
  const [username = "", ...password] = Buffer.from(entry.auth, "base64").toString().split(":");
  return [{ username, password: password.join(":") }];
}

async function* runHelper(name: string, registry: string, signal?: AbortSignal): AsyncGenerator<Credential> {
  if (!/^[\w.-]+$/.test(name)) throw new Error(`${JSON.stringify(name)} is not the name of a credential helper`);
  const program = `docker-credential-${name}`;
  const input = registry === "docker.io" ? "https://index.docker.io/v1/" : registry;
  const { stdout, failure } = await runPlugin(program, { args: ["get"], input, signal });
  if (failure && /credentials not found/i.test(stdout)) return;
  if (failure) throw new Error(`the credential helper ${program} ${failure}`);
  const { Username, Secret } = parseDocument(helperOutputSchema, stdout, `the answer of ${program}`);
  if (Secret) yield Username === "<token>" ? { identityToken: Secret } : { username: Username, password: Secret };
}
