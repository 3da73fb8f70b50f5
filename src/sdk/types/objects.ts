// From a kind, as it is written in a call, to the types of its objects.
import type { ObjectMeta } from "kubernetes-types/meta/v1.d.ts";
import type { Json, JsonObject } from "../../api/json.ts";
import { type KubeObject, type ObjectRef, refOf as untypedRefOf } from "../../api/object.ts";
import type { BuiltInKinds } from "./built-in.ts";

/** Where a kind from `defineKind` keeps its definition. A spread copies a symbol, and JSON leaves it out. */
export const definition: unique symbol = Symbol.for("keelson.definition");

/** The types of a kind of your own: what is read, and what may be written. */
export type KindTypes = { read: object; written: object };

/** What a call's types are inferred from. `D` is `undefined` unless the kind is from `defineKind`. */
export type OfKind<V, K, D> = { apiVersion?: V; kind?: K; readonly [definition]?: { types?: D } };

/** A type from an interface, as the JSON that it is, so that it is also a `JsonObject`. */
export type Plain<T> = unknown extends T ? Json : T extends object ? { -readonly [P in keyof T]: Plain<T[P]> } : T;

/** `kubernetes-types` has a quantity as a string, but the server also takes a number. These fields hold quantities. */
type QuantityField =
  | "limits"
  | "requests"
  | "hard"
  | "capacity"
  | "overhead"
  | "max"
  | "min"
  | "default"
  | "defaultRequest"
  | "maxLimitRequestRatio"
  | "sizeLimit"
  | "divisor"
  | "averageValue";

type OrNumber<T> = T extends string
  ? T | number
  : T extends Record<string, string>
    ? Record<string, string | number>
    : T;

/** Every field is optional, since an apply states only the fields that it wants to own. */
export type Sparse<T, Quantities = never> =
  | null
  | undefined
  | (unknown extends T
      ? unknown
      : T extends readonly (infer Item)[]
        ? readonly Sparse<Item, Quantities>[]
        : T extends object
          ? keyof T extends never
            ? object
            : { readonly [P in keyof T]?: Sparse<P extends Quantities ? OrNumber<T[P]> : T[P], Quantities> }
          : T);

export type StoredMeta = Plain<ObjectMeta> & { name: string; uid: string; resourceVersion: string };

type BuiltIn<V extends string, K extends string> = `${V}/${K}` extends infer Name
  ? Name extends keyof BuiltInKinds
    ? BuiltInKinds[Name]
    : undefined
  : never;

type StoredBuiltIn<T> = T extends { apiVersion?: infer V; kind?: infer K }
  ? Plain<Omit<T, "metadata">> & { apiVersion: V; kind: K; metadata: StoredMeta } & JsonObject
  : KubeObject;

/** An object as the API server returns it. */
export type Stored<V extends string, K extends string, D> = (
  D extends KindTypes ? D["read"] & OfKind<V, K, D> : StoredBuiltIn<BuiltIn<V, K>>
) extends infer T extends KubeObject
  ? T
  : KubeObject;

type UntypedHead = { metadata?: { name?: string } };
type Untyped = UntypedHead | { metadata?: Sparse<ObjectMeta>; [field: string]: unknown };
type Fields<T, Quantities = never> = T extends object
  ? NonNullable<Sparse<Omit<T, "apiVersion" | "kind">, Quantities>>
  : Untyped;

/** An object to write. */
export type Manifest<V extends string, K extends string, D> = object &
  OfKind<V, K, D> &
  NoInfer<D extends KindTypes ? Fields<D["written"] & { metadata: ObjectMeta }> : Fields<BuiltIn<V, K>, QuantityField>>;

/** A merge patch. Only that of your own kind is checked. */
export type MergePatch<D> = D extends KindTypes ? Fields<D["written"] & { metadata: ObjectMeta }> : JsonObject;

type HasJson<T, Depth extends unknown[] = []> = Depth["length"] extends 8
  ? never
  : Json extends T
    ? true
    : T extends readonly (infer Item)[]
      ? HasJson<Item, [...Depth, 0]>
      : T extends object
        ? { [P in keyof T & string]-?: HasJson<T[P], [...Depth, 0]> }[keyof T & string]
        : never;

type StatedFields<T> = { [P in keyof T as string extends P ? never : Exclude<P, "metadata">]: T[P] };

/** An object of a built-in kind with a part that is only known to be JSON, as from `valueAt`. It cannot be checked. */
export type Unchecked<T> = T & { readonly [definition]?: { types?: undefined } } & NoInfer<
    [HasJson<StatedFields<T>>] extends [never] ? never : unknown
  >;

/**
 * The type of the objects of a kind, as they are read.
 *
 * @example
 * const endpoint = (database: ObjectOf<typeof Database>) => `${database.metadata.name}:${database.spec.port}`;
 */
export type ObjectOf<Kind> =
  Kind extends OfKind<infer V extends string, infer K extends string, infer D> ? Stored<V, K, D> : KubeObject;

/**
 * The API version, kind, name and namespace of an object.
 *
 * @example
 * await client.delete(refOf(secret));
 */
export const refOf: <D = undefined>(
  object: KubeObject & OfKind<string, string, D>,
) => ObjectRef & OfKind<string, string, D> = untypedRefOf;
