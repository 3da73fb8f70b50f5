// Runs `generateValues` as the operator does, over objects in a map.
import { objectKey, refOf } from "../../src/api/object.ts";
import { encodeStringData } from "../../src/desired/object.ts";
import { generatedStateSchema, generateValues } from "../../src/desired/values/generate.ts";
import { resolveManifest } from "../../src/desired/values/resolve.ts";
import { toManifest } from "../../src/release/format/manifest.ts";
import { bodyOf } from "../../src/release/format/release.ts";

export const ref = (name) => `\${keelson.${name}}`;
export const object = (kind, name, fields) => ({
  apiVersion: "v1",
  kind,
  metadata: { name, namespace: "shop" },
  ...fields,
});

export function valuesCluster(objects = [], now = Date.now()) {
  const cluster = {
    now,
    stored: undefined,
    salt: "salt",
    reads: 0,
    objects: new Map(),
    put(body, stamped = false) {
      const copy = structuredClone(body);
      encodeStringData(copy);
      if (stamped) copy.metadata.annotations = { "keelson.dev/applied": "1:x::" };
      cluster.objects.set(objectKey(refOf(copy)), copy);
    },
    /** With `write: false`, as during a pause, nothing is applied. */
    async run({ definitions, bodies }, { parameters = {}, write = true } = {}) {
      const declarations = { parameters: {}, definitions };
      const manifests = bodies.map((body) => toManifest("0000_10_web_all.yaml", { body, line: 1 }));
      const { salt, stored, now } = cluster;
      const readLive = async (wanted) => {
        cluster.reads++;
        return cluster.objects.get(objectKey(wanted));
      };
      const result = await generateValues({ declarations, manifests, parameters, salt, stored, readLive, now });
      cluster.stored = generatedStateSchema.parse(JSON.parse(JSON.stringify(result.state)));
      for (const manifest of write ? manifests : [])
        cluster.put(bodyOf(resolveManifest(manifest, declarations, { salt, parameters, ...result })), true);
      return result;
    },
  };
  for (const body of objects) cluster.put(body);
  return cluster;
}
