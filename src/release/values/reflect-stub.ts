// @peculiar/x509 depends on tsyringe, which refuses to load without the Reflect metadata API. It only reads metadata,
// only while it loads, and finds none. A stub that is then removed leaves the globals of the user's process unchanged.
const missing = ["getMetadata", "getOwnMetadata"].filter((name) => !(name in Reflect));
for (const name of missing) Reflect.set(Reflect, name, () => undefined);

export function removeReflectStub(): void {
  for (const name of missing) Reflect.deleteProperty(Reflect, name);
}
