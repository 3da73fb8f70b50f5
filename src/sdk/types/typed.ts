/** Implementations work on `KubeObject`s. The API server has checked each against its kind, so this only names the type. */
// oxlint-disable-next-line typescript/no-unnecessary-type-parameters -- the caller's declared type is the point
export function typed<Public>(implementation: object): Public {
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- see above
  return implementation as Public;
}
