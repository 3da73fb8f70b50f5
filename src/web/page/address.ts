// The search, the filters and the open object live in the address's hash, so a reload, a link and Back all keep them.
import { useEffect, useState } from "preact/hooks";
import { filters, type Query } from "../../explain/objects/search.ts";

/** `object` is an object's key, and `cause` the summary of one of a fleet's causes. */
export type Address = Query & { object?: string; cause?: string };

const names = ["search", ...filters, "object", "cause"] as const;

/** Set on the page of one cluster of a fleet. */
export const clusterName = new URLSearchParams(location.search).get("cluster") ?? undefined;

function read(): Address {
  const parameters = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(names.map((name) => [name, parameters.get(name) ?? undefined]));
}

export function hrefOf(address: Address): string {
  const given = names.flatMap((name) => (address[name] ? [[name, address[name]]] : []));
  return `#${new URLSearchParams(given).toString().replaceAll("%2F", "/")}`;
}

/** Unlike a link to an empty hash, this never scrolls. With "replace", Back skips the current address. */
export function navigate(change: Address, how: "push" | "replace" = "push"): void {
  history[`${how}State`](null, "", hrefOf({ ...read(), ...change }));
  dispatchEvent(new Event("hashchange"));
}

export function useAddress(): Address {
  const [address, setAddress] = useState(read);
  useEffect(() => {
    const update = (): void => setAddress(read());
    addEventListener("hashchange", update);
    update();
    return () => removeEventListener("hashchange", update);
  }, []);
  return address;
}
