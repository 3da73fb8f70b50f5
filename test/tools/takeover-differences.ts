const isStructure = (value: unknown) => typeof value === "object" && value !== null;

/** Each path at which two values differ, with both sides. */
function differencesOf(ours: any, theirs: any, path = ""): { path: string; ours: unknown; theirs: unknown }[] {
  if (!isStructure(ours) || !isStructure(theirs)) return ours === theirs ? [] : [{ path, ours, theirs }];
  return [...new Set([...Object.keys(ours), ...Object.keys(theirs)])].flatMap((key) =>
    differencesOf(ours[key], theirs[key], path ? `${path}.${key}` : key),
  );
}

const without = (map: object = {}, unwanted: RegExp) =>
  Object.fromEntries(Object.entries(map).filter(([key]) => !unwanted.test(key)));

/** An object without what differs between any two clusters, and without Keelson's label and annotation. */
function contentOf(object: any) {
  if (!object) return undefined;
  const { status: _status, metadata, ...rest } = object;
  return {
    ...rest,
    ...(object.kind === "Service" && { spec: without(object.spec, /^clusterIPs?$/) }),
    metadata: {
      labels: without(metadata.labels, /^keelson\.dev\/managed$/),
      annotations: without(metadata.annotations, /^keelson\.dev\/applied$/),
      finalizers: metadata.finalizers,
      ownerReferences: metadata.ownerReferences?.map((owner: object) => without(owner, /^uid$/)),
    },
  };
}

/** The differences in content between two sets of objects, each with its object's key. */
export function compare(ours: Map<string, any>, theirs: Map<string, any>) {
  return [...ours].flatMap(([key, object]) =>
    differencesOf(contentOf(object), contentOf(theirs.get(key))).map((difference) => ({ key, ...difference })),
  );
}
