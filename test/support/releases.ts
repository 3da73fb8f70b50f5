import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { toYaml } from "../../src/yaml/parse.ts";
import { createScratchRoot, scratchRootVariable } from "./scratch-root.ts";

export const profileAnnotation = { "include.release.openshift.io/self-managed-high-availability": "true" };

type Content = object[] | string | Uint8Array;
type ReleaseSpec = {
  version: string;
  files: Record<string, Content>;
  images?: Record<string, string>;
  dir?: string;
  metadata?: Record<string, string>;
};

let root = process.env[scratchRootVariable];

/** A new folder that goes when the test run or the benchmark ends. */
export function scratchFolder(): string {
  return mkdtempSync(join((root ??= createScratchRoot()), "release-"));
}

export function writeFiles(dir: string, files: Iterable<[string, string | Uint8Array]>): string {
  for (const [name, content] of files) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content);
  }
  return dir;
}

/** A copy of `object` with more annotations. */
export function annotated(object: any, annotations: Record<string, string>): any {
  return {
    ...object,
    metadata: { ...object.metadata, annotations: { ...object.metadata?.annotations, ...annotations } },
  };
}

function withProfile(object: any) {
  const keys = Object.keys(object.metadata?.annotations ?? {});
  return keys.some((key) => key.startsWith("include.release.openshift.io/"))
    ? object
    : annotated(object, profileAnnotation);
}

/** A release in memory. Names without a folder go in `release-manifests/`; text and bytes are taken as they are. */
export function releaseFiles({ version, files, images = {}, metadata }: ReleaseSpec): Map<string, Uint8Array> {
  const tags = Object.entries(images).map(([name, image]) => ({ name, from: { kind: "DockerImage", name: image } }));
  const references = {
    kind: "ImageStream",
    apiVersion: "image.openshift.io/v1",
    metadata: { name: version },
    spec: { tags },
  };
  const all: Record<string, Content> = {
    "release-metadata": JSON.stringify({ kind: "cincinnati-metadata-v0", version, metadata }),
    "image-references": JSON.stringify(references),
    ...files,
  };
  return new Map(
    Object.entries(all).map(([name, content]) => [
      name.includes("/") ? name : `release-manifests/${name}`,
      Buffer.from(
        Array.isArray(content)
          ? content.map((object) => toYaml(withProfile(object))).join("---\n")
          : (content as string),
      ),
    ]),
  );
}

/** Writes a release folder and returns its path. Objects that name no profile get the default one. */
export function writeRelease(spec: ReleaseSpec): string {
  const dir = spec.dir ?? scratchFolder();
  mkdirSync(join(dir, "manifests"), { recursive: true });
  return writeFiles(dir, releaseFiles(spec));
}

export function namespace(name: string) {
  return { apiVersion: "v1", kind: "Namespace", metadata: { name } };
}

export function configMap(namespace: string, name: string, data: Record<string, string> = {}) {
  return { apiVersion: "v1", kind: "ConfigMap", metadata: { namespace, name }, data };
}

/** `container` is merged into the one container, which is named `main`. */
export function deployment(namespace: string, name: string, container: object = {}) {
  const labels = { app: name };
  const containers = [{ name: "main", image: `registry.example/${name}:1`, ...container }];
  const spec = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers } } };
  return { apiVersion: "apps/v1", kind: "Deployment", metadata: { namespace, name }, spec };
}

export function job(namespace: string, name: string, container: object = {}) {
  const containers = [{ name: "main", image: `registry.example/${name}:1`, ...container }];
  const spec = { template: { spec: { restartPolicy: "Never", containers } } };
  return { apiVersion: "batch/v1", kind: "Job", metadata: { namespace, name }, spec };
}

export function clusterOperator(name: string, version: string) {
  const status = { versions: [{ name: "operator", version }] };
  return { apiVersion: "config.openshift.io/v1", kind: "ClusterOperator", metadata: { name }, spec: {}, status };
}

/** Serves `kind` at `<group>/v1`, with any fields. */
export function crd(group: string, kind: string, scope: "Namespaced" | "Cluster" = "Namespaced") {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope, names: { kind, plural }, versions: [{ name: "v1", served: true, storage: true, schema }] },
  };
}
