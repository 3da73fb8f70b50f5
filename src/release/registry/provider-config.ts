// The kubelet's CredentialProviderConfig.
import { access, constants, readFile } from "node:fs/promises";
import { resolve } from "node:path";
import * as z from "zod";
import { messageOf } from "../../api/text.ts";
import { parseWith } from "../../api/validation.ts";
import { decodeText } from "../../yaml/decode.ts";
import { parseYamlDocuments } from "../../yaml/parse.ts";

const unitMs: Record<string, number> = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
const durationPart = /(\d+(?:\.\d+)?)(ns|us|µs|ms|s|m|h)/g;

/** Go's notation, such as `6h0m0s`, in milliseconds. */
export const durationSchema = z
  .string()
  .regex(new RegExp(`^(?:0|(?:${durationPart.source})+)$`), "expected a duration, such as 12h")
  .transform((text) =>
    [...text.matchAll(durationPart)].reduce(
      (sum, [, count, unit = ""]) => sum + Number(count) * (unitMs[unit] ?? 0),
      0,
    ),
  );

/** The three versions have the same fields. */
const versionsOf = (group: string) => z.enum(["v1", "v1beta1", "v1alpha1"].map((version) => `${group}/${version}`));

const providerSchema = z.strictObject({
  name: z.string().regex(/^(?!\.\.?$)[^\s/\\]+$/, "expected the name of a file in the plugins' folder"),
  apiVersion: versionsOf("credentialprovider.kubelet.k8s.io"),
  matchImages: z.array(z.string().min(1)).min(1),
  defaultCacheDuration: durationSchema,
  args: z.array(z.string()).nullish(),
  env: z.array(z.object({ name: z.string(), value: z.string() })).nullish(),
  tokenAttributes: z
    .object({ requireServiceAccount: z.literal(false, "Keelson passes no service account token to a plugin") })
    .nullish(),
});
const configSchema = z.object({
  apiVersion: versionsOf("kubelet.config.k8s.io"),
  kind: z.literal("CredentialProviderConfig"),
  providers: z.array(providerSchema).min(1),
});

export type ProviderConfig = z.infer<typeof providerSchema> & { program: string };

/** Also checks that each plugin is in `binDir`, as the kubelet does when it starts. */
export async function readProviderConfig(path: string, binDir: string): Promise<ProviderConfig[]> {
  const [document] = await readFile(path)
    .then(decodeText)
    .then(parseYamlDocuments)
    .catch((error: unknown) => {
      throw new Error(`cannot read ${path}: ${messageOf(error)}`, { cause: error });
    });
  const { providers } = parseWith(configSchema, document?.value, path);
  const configs = providers.map((provider) => ({ ...provider, program: resolve(binDir, provider.name) }));
  for (const { program } of configs) {
    await access(program, constants.X_OK).catch(() => {
      throw new Error(`the credential provider ${program} does not exist, or is not executable`);
    });
  }
  return configs;
}
