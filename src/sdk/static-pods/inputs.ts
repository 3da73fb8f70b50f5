export type InputKind = "configMap" | "secret";
export type Input = { kind: InputKind; name: string; optional: boolean };

/** As upstream writes it in reasons and errors: `configmap/etcd-pod`. */
export function describeInput({ kind, name }: Pick<Input, "kind" | "name">): string {
  return `${kind.toLowerCase()}/${name}`;
}
