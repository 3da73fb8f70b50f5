import { isJsonObject, type Json, type JsonObject, sameJson, stringAt, valueAt } from "../../api/json.ts";
import { childrenOf, itemLabel, itemSets, type PlainPath, subset } from "../../kube/fields.ts";
import type { Delegation } from "./delegation.ts";

type Place = {
  path: PlainPath;
  /** Our part of the live value: what an earlier release put there, which goes unless this one has it too. */
  owned: JsonObject | undefined;
  delegation: Delegation;
};

/** The manifest's value, with those parts of the live one that are others' to decide. */
export function merge(desired: Json | undefined, live: Json | undefined, place: Place): Json | undefined {
  const claim = place.delegation(place.path);
  if (claim === "exempt") return live;
  if (live === undefined) return desired;
  if (claim === "theirs") return live;
  if (desired === undefined || desired === null)
    return claim !== "ours" && !place.owned ? live : (remainder(live, place) ?? desired);
  if (isJsonObject(desired) && isJsonObject(live)) return mergeMaps(desired, live, place);
  if (Array.isArray(desired) && Array.isArray(live)) return mergeLists(desired, live, place);
  return desired;
}

/** What stays of a value that was, or should be, ours, and on which the manifest is silent. */
function remainder(live: Json, place: Place): Json | undefined {
  const { path, owned, delegation } = place;
  // Labels and annotations are shared at any depth, though the metadata that holds them may be ours.
  const isMetadata = path.at(-1) === "metadata";
  const ours = delegation(path) === "ours";
  // Where the release never had anything, an administrator may have set something exempt.
  if (ours && !isMetadata && childrenOf(owned).length === 0) return exemptPart(live, path, delegation);
  const sharedMap = isJsonObject(live) && (!ours || isMetadata) && !isWhollyOwned(place);
  const rest = sharedMap ? mergeMaps({}, live, place) : Array.isArray(live) ? mergeLists([], live, place) : {};
  return Object.keys(rest).length > 0 ? rest : undefined;
}

function isWhollyOwned({ owned }: Place): boolean {
  return owned !== undefined && childrenOf(owned).length === 0;
}

function mergeMaps(desired: JsonObject, live: JsonObject, { path, owned, delegation }: Place): JsonObject {
  const stated = Object.entries(desired).filter(([key]) => delegation([...path, key]) !== "exempt");
  const merged = Object.entries(live).flatMap(([key, part]): [string, Json][] => {
    const place = { path: [...path, key], owned: subset(owned, `f:${key}`), delegation };
    const value = merge(Object.hasOwn(desired, key) ? desired[key] : undefined, part, place);
    return value === undefined ? [] : [[key, value]];
  });
  return Object.fromEntries([...stated, ...merged]);
}

function mergeLists(desired: Json[], live: Json[], place: Place): Json[] {
  if (place.delegation(place.path) === "ours") return mergeOwnList(desired, live, place);
  if (isWhollyOwned(place)) return desired;
  const ourItems = itemSets(live, place.owned);
  const added = live.filter((item) => !ourItems.has(item) && !desired.some((other) => isSameItem(item, other)));
  return [...desired, ...added];
}

/** Others' items go unless they are exempt, but parts of the manifest's own items may be delegated. */
function mergeOwnList(desired: Json[], live: Json[], { path, owned, delegation }: Place): Json[] {
  if (delegation([...path, "[*]"]) === "exempt") return live;
  const ourItems = itemSets(live, owned);
  const counterpart = (item: Json): Json | undefined =>
    isJsonObject(item)
      ? live.find((other) => ["name", "containerPort"].every((key) => valueAt(other, key) === item[key]))
      : undefined;
  const merged = desired.flatMap((item) => {
    const other = counterpart(item);
    const value = merge(item, other, { path: [...path, itemLabel(item)], owned: ourItems.get(other), delegation });
    return value === undefined ? [] : [value];
  });
  const exempt = live.filter((item) => delegation([...path, itemLabel(item)]) === "exempt");
  return [...merged, ...exempt.filter((item) => !desired.some((other) => counterpart(other) === item))];
}

function exemptPart(live: Json | undefined, path: PlainPath, delegation: Delegation): Json | undefined {
  if (delegation(path) === "exempt") return live;
  if (Array.isArray(live)) {
    const items = live.filter((item) => delegation([...path, itemLabel(item)]) === "exempt");
    return items.length > 0 ? items : undefined;
  }
  const parts = Object.entries(isJsonObject(live) ? live : {})
    .map(([key, part]): [string, Json | undefined] => [key, exemptPart(part, [...path, key], delegation)])
    .filter(([, part]) => part !== undefined);
  return parts.length > 0 ? Object.fromEntries(parts) : undefined;
}

function isSameItem(a: Json, b: Json): boolean {
  const identity = (item: Json): Json => stringAt(item, "uid") ?? stringAt(item, "name") ?? item;
  return sameJson(identity(a), identity(b));
}
