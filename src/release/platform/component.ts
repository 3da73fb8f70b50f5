// Renders one component for every profile.
import type { KubeObject } from "../../api/object.ts";
import { defaultProfile, ReleaseError, type Problem } from "../format/release.ts";
import { openChart, renderChart } from "./chart.ts";
import type { FieldPath } from "./file.ts";
import { readKustomization, readManifests } from "./manifests.ts";
import { convertHooks, type BuildContext, type Rendered } from "./objects.ts";
import { patchComponent } from "./patches.ts";
import { allOrProblems, atField, inComponent } from "./problems.ts";
import type { ComponentSpec, KeelsonSettings } from "./schema.ts";
import { resolveSettings, type Resolved } from "./settings.ts";

/** The objects of Keelson's own operator. `profile` is undefined for the default one. */
export type OperatorObjects = (settings: KeelsonSettings, profile: string | undefined) => KubeObject[];

export type RenderedComponent = { spec: ComponentSpec; field: FieldPath; byProfile: Map<string, Rendered> };

type Render = (settings: Resolved, profile: string) => Promise<Rendered>;

/** Does what all profiles share, and returns the rest. */
async function open(
  context: BuildContext,
  spec: ComponentSpec,
  field: FieldPath,
  operatorObjects: OperatorObjects,
): Promise<Render> {
  const { chart, kustomize, manifests = "", keelson } = spec;
  if (chart) {
    const opened = await openChart(context, chart);
    return (settings) => renderChart(context, opened, spec, field, settings);
  }
  if (keelson) {
    const { file, line = 0 } = context.platform.problemAt(field, "");
    return async ({ patches }, profile) => {
      const bodies = operatorObjects(keelson, profile === defaultProfile ? undefined : profile);
      const objects = bodies.map((body) => ({ body, file, line }));
      // `keelson install` looks for an image of this name.
      const images = [{ name: "keelson", placeholder: keelson.image, file }];
      return { objects: await patchComponent(context, objects, patches), images };
    };
  }
  const read = await (kustomize ? readKustomization(context, kustomize) : readManifests(context, manifests));
  return async ({ patches }) => ({ ...read, objects: await patchComponent(context, read.objects, patches) });
}

export async function renderComponent(
  context: BuildContext,
  spec: ComponentSpec,
  field: FieldPath,
  operatorObjects: OperatorObjects,
): Promise<RenderedComponent> {
  const { platform, warnings } = context;
  const source = [
    ...field,
    spec.chart ? "chart" : spec.kustomize ? "kustomize" : spec.keelson ? "keelson" : "manifests",
  ];
  const warn = (warning: Problem): void => void warnings.push(inComponent(spec.name, warning));
  let opened: Promise<Render> | undefined;
  const renders = new Map<string, Promise<Rendered>>();

  async function render(settings: Resolved, profile: string): Promise<Rendered> {
    try {
      opened ??= atField(platform, source, () => open(context, spec, field, operatorObjects));
      const renderOpened = await opened;
      const rendered = await atField(platform, source, () => renderOpened(settings, profile));
      const objects = convertHooks(rendered.objects, warn);
      // An update to such a release would prune the whole component.
      const message = "gives no objects. To leave the component out, set `enabled: false`";
      if (objects.length === 0) throw new ReleaseError([platform.problemAt(source, message)]);
      return { ...rendered, objects };
    } catch (error) {
      if (!(error instanceof ReleaseError)) throw error;
      const isOwn = spec.profiles?.[profile] && (await opened?.catch(() => undefined));
      const suffix = isOwn ? ` (in profile ${profile})` : "";
      throw new ReleaseError(
        error.problems.map((one) => inComponent(spec.name, { ...one, message: one.message + suffix })),
      );
    }
  }

  const entries = await allOrProblems(
    platform.profiles.map(async (profile): Promise<[string, Rendered][]> => {
      const settings = await resolveSettings(platform, spec, field, profile);
      if (!settings) return [];
      // Profiles with the same settings share one render.
      const key = JSON.stringify([settings, spec.keelson && profile]);
      const rendered = renders.get(key) ?? render(settings, profile);
      renders.set(key, rendered);
      return [[profile, await rendered]];
    }),
  );
  return { spec, field, byProfile: new Map(entries.flat()) };
}
