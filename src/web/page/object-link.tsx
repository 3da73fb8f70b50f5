import { createContext, type VNode } from "preact";
import { useContext } from "preact/hooks";
import { type Address, hrefOf } from "./address.ts";

/** The current address, and the keys of the objects that can be opened. */
export const Links = createContext<{ address: Address; keys: ReadonlySet<string> }>({ address: {}, keys: new Set() });

/** A link that opens the object with this key, or plain text if it is not in the list. */
export function ObjectLink({ object, text = object }: { object: string; text?: string }): VNode {
  const { address, keys } = useContext(Links);
  return keys.has(object) ? <a href={hrefOf({ ...address, object })}>{text}</a> : <>{text}</>;
}
