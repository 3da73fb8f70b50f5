// The platform file. The JSON Schema for editors is generated from this.
import * as z from "zod";
import { isJsonObject, type JsonObject } from "../../api/json.ts";
import { messageOf } from "../../api/text.ts";
import { parseImageReference } from "../registry/reference.ts";
import { parametersSchema } from "../values/parameters.ts";

export const platformKind = { apiVersion: "keelson.dev/v1", kind: "Platform" } as const;

const path = z.string().min(1);
const dnsLabel = z
  .string()
  .regex(/^[a-z\d]([-a-z\d]{0,61}[a-z\d])?$/, "must be up to 63 lower-case letters, digits and inner dashes");
const profileName = dnsLabel.refine(
  (name) => name !== "default",
  "the default profile needs no name: it has a component's own settings",
);

const capabilities = {
  kubeVersion: z
    .string()
    .regex(/^v?\d+\.\d+(\.\d+([-+][\w.+-]+)?)?$/, 'must be a version such as "1.34.0"')
    .optional()
    .describe("What charts see as .Capabilities.KubeVersion."),
  apiVersions: z
    .array(z.string().regex(/^[\w.-]+(\/\w+){0,2}$/, "must be GROUP/VERSION or GROUP/VERSION/KIND"))
    .optional()
    .describe("What charts see in .Capabilities.APIVersions, besides Kubernetes' own."),
};

const readinessSchema = z
  .array(
    z
      .strictObject({
        kind: z.string().min(1),
        group: z.string().optional().describe('The API group: "" for the core group. Without it, any group.'),
        readyWhen: z.string().min(1).optional().describe("CEL: the object is ready."),
        failedWhen: z.string().min(1).optional().describe("CEL: the object has failed."),
      })
      .refine((rule) => rule.readyWhen ?? rule.failedWhen, "needs readyWhen or failedWhen"),
  )
  .describe("When objects of a kind are ready, unless their own annotations say.");

const taggedImage = z.string().superRefine((text, context) => {
  try {
    const { tag, digest } = parseImageReference(text);
    if (!tag && !digest) context.addIssue(`needs a tag or a digest, as in ${text}:1.0.0`);
  } catch (error) {
    context.addIssue(messageOf(error));
  }
});

const imagesSchema = z
  .strictObject({
    include: z
      .array(taggedImage)
      .nullish()
      .describe("More images. Each is listed, and pinned wherever a manifest has it."),
    ignore: z
      .array(z.string().regex(/^[^\s*]+$/, "must be one word as the manifest has it, or a repository, with no *"))
      .nullish()
      .describe("Texts that only look like images. One without a tag stands for all its tags."),
  })
  .superRefine(({ include, ignore }, context) => {
    for (const [index, text] of (ignore ?? []).entries())
      if (include?.includes(text))
        context.addIssue({ code: "custom", path: ["ignore", index], message: "is in images.include too" });
  });

const selectorFields = ["group", "version", "kind", "name", "namespace", "labelSelector", "annotationSelector"];
const patchSchema = z
  .strictObject({
    patch: z.string().min(1).optional().describe("A strategic merge patch or a JSON patch, as text."),
    path: path.optional().describe("A file that holds the patch."),
    target: z.strictObject(Object.fromEntries(selectorFields.map((name) => [name, z.string().optional()]))).optional(),
    options: z
      .strictObject({ allowNameChange: z.boolean().optional(), allowKindChange: z.boolean().optional() })
      .optional(),
  })
  .refine(({ patch, path }) => (patch === undefined) !== (path === undefined), "needs either patch or path");

/** What a profile can change. */
const settings = {
  enabled: z.boolean().optional().describe("False leaves the component out."),
  values: z
    .custom<JsonObject>(isJsonObject, "must be a map")
    .meta({ type: "object" })
    .nullish()
    .describe("The chart's values. They override valuesFiles."),
  valuesFiles: z.array(path).optional().describe("Files of values, of which later ones override earlier ones."),
  patches: z.array(patchSchema).optional().describe("As in a kustomization."),
  ...capabilities,
};
const settingsSchema = z.strictObject(settings);

const remoteChartSchema = z.strictObject({
  repo: z.string().regex(/^(https?|oci):\/\/./, "must start with https://, http:// or oci://"),
  name: z.string().min(1),
  version: z.string().min(1).describe("A version, or for an HTTP repository a range, which the lock file settles."),
});

const keelsonSchema = z.strictObject({
  image: z.string().regex(/[/:]/, "must be an image such as registry.example/keelson:1.0.0"),
  hostNetwork: z.boolean().optional(),
  enableAutoUpdate: z.boolean().optional(),
  pullSecret: z.boolean().optional().describe("Whether Keelson was installed with --pull-secret."),
});

const sourceFields = ["chart", "kustomize", "manifests", "keelson"] as const;
const chartFields = ["values", "valuesFiles", "kubeVersion", "apiVersions"] as const;

const componentSchema = z
  .strictObject({
    name: z
      .string()
      .max(53)
      .regex(/^[a-z\d]+(-[a-z\d]+)*$/, "must be lower-case letters and digits, joined by single dashes"),
    runLevel: z.int().min(0).max(99).describe("Lower levels are applied first."),
    namespace: dnsLabel.optional().describe("The default for its objects. It is made if no manifest does."),
    chart: z
      .union([path, remoteChartSchema])
      .optional()
      .describe("A folder, a .tgz, oci://REGISTRY/CHART:VERSION, or { repo, name, version }."),
    kustomize: path.optional().describe("A folder with a kustomization."),
    manifests: path.optional().describe("A folder or file of plain manifests."),
    keelson: keelsonSchema.optional().describe("Keelson's own operator, so that the release updates it."),
    releaseName: z.string().min(1).optional().describe("The Helm release's name, if it is not the component's."),
    ...settings,
    profiles: z.record(profileName, settingsSchema).optional().describe("What each profile changes."),
    readiness: readinessSchema.optional(),
  })
  .superRefine((component, context) => {
    const report = (path: string[], message: string): void => context.addIssue({ code: "custom", path, message });
    if (sourceFields.filter((field) => component[field] !== undefined).length !== 1)
      return report([], `needs exactly one of ${sourceFields.join(", ")}`);
    if (component.chart !== undefined) return;
    if (component.releaseName) report(["releaseName"], "is only for a chart");
    for (const field of chartFields) {
      if (component[field]) report([field], "is only for a chart");
      for (const [name, profile] of Object.entries(component.profiles ?? {}))
        if (profile[field]) report(["profiles", name, field], "is only for a chart");
    }
  });

export const platformSchema = z
  .strictObject({
    apiVersion: z.literal(platformKind.apiVersion),
    kind: z.literal(platformKind.kind),
    profiles: z
      .array(profileName)
      .optional()
      .describe("The profiles besides the default one. Without this list, those that components name."),
    ...capabilities,
    parameters: parametersSchema.nullish().describe("What each cluster gives. Use one as ${keelson.NAME}."),
    readiness: readinessSchema.optional(),
    images: imagesSchema.nullish().describe("Corrects the build's search for images."),
    components: z.array(componentSchema).min(1),
  })
  .superRefine(({ components, profiles }, context) => {
    for (const [index, component] of components.entries()) {
      const report = (path: string[], message: string): void =>
        context.addIssue({ code: "custom", path: ["components", index, ...path], message });
      if (components.findIndex(({ name }) => name === component.name) < index)
        report(["name"], "another component has this name");
      for (const name of Object.keys(component.profiles ?? {}))
        if (profiles && !profiles.includes(name)) report(["profiles", name], "is not in the platform's profiles");
    }
  })
  .meta({ title: "Keelson platform" });

export type PlatformSpec = z.infer<typeof platformSchema>;
export type ComponentSpec = z.infer<typeof componentSchema>;
export type Settings = z.infer<typeof settingsSchema>;
export type Patch = z.infer<typeof patchSchema>;
export type RemoteChart = z.infer<typeof remoteChartSchema>;
export type KeelsonSettings = z.infer<typeof keelsonSchema>;

/** Draft 7 is what editors understand best. */
export function platformJsonSchema(): string {
  const schema = z.toJSONSchema(platformSchema, { target: "draft-7", io: "input", unrepresentable: "any" });
  return `${JSON.stringify(schema, undefined, 2)}\n`;
}
