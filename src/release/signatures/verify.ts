import { setImmediate } from "node:timers/promises";
import type { KubeObject } from "../../api/object.ts";
import { messageOf, truncate } from "../../api/text.ts";
import { startDeadline } from "../../kube/deadline.ts";
import { locationsOf } from "../registry/locate.ts";
import type { ImageSource } from "../registry/oci.ts";
import type { RegistryOptions } from "../registry/options.ts";
import { parseImageReference, type ImageReference } from "../registry/reference.ts";
import { openRepository } from "../registry/repository.ts";
import { configMapSignatures } from "./config-maps.ts";
import { bundledSignatures, classicSignatures, isCosignSignature } from "./cosign.ts";
import { maxSignatureBytes } from "./packets.ts";
import { storeSignatures } from "./stores.ts";
import type { Trust, TrustedKey } from "./trust.ts";

export interface VerifyOptions extends RegistryOptions {
  /** Any one is enough. For example, the running release's keys, or a key that the administrator gave. */
  trusted: readonly Trust[];
  /** The cluster's signature ConfigMaps. They are searched first, and need no network. */
  configMaps?: readonly KubeObject[];
  /** `spec.signatureStores`, each with the PEM that its `ca` names. If set, even empty, it replaces other stores. */
  signatureStores?: readonly { url: string; ca?: string }[];
  /** A release file's signatures, which are searched in place of any registry. */
  file?: { path?: string; signatures: readonly Buffer[] };
  /** For the whole search: 2 minutes by default. */
  timeoutMs?: number;
}

export interface Verified {
  digest: string;
  /** The names of the keys that signed. */
  signedBy: string[];
  /** The valid signatures. Saved with `signatureEntries`, they verify the release again with no network. */
  signatures: Buffer[];
}

/** A place that may have the signature could not be read. */
export class SignatureUnknownError extends Error {}

type Signatures = AsyncIterable<Buffer> | Iterable<Buffer>;

/**
 * Resolves if trusted keys have signed the image's digest, and otherwise rejects with the cause. It does not read the
 * content: `pullRelease` checks that against the digest, and may run at the same time.
 */
export async function verifyRelease(image: string, options: VerifyOptions): Promise<Verified> {
  const reference = parseImageReference(image);
  const { digest } = reference;
  if (!digest) throw new Error(`${image} cannot be verified: it is named by a tag, which can move; name it by digest`);
  const trusted = options.trusted.filter(({ keys }) => keys.length > 0);
  if (trusted.length === 0) throw new Error(`${image} cannot be verified: no key is trusted to sign releases`);

  const valid = new Map<TrustedKey, Buffer>();
  const [rejected, unreachable] = [new Set<string>(), new Set<string>()];
  const missingKeys = (): TrustedKey[] => trusted.flatMap(({ keys }) => keys).filter((key) => !valid.has(key));
  const satisfied = (): Trust | undefined => trusted.find(({ keys }) => keys.every((key) => valid.has(key)));
  const { signal, abort, release } = startDeadline(options.timeoutMs ?? 120_000, options.signal);

  const checkSignature = async (signature: Buffer): Promise<void> => {
    if (signature.length > maxSignatureBytes) return void rejected.add("a signature is larger than 50 KiB");
    const kind = isCosignSignature(signature) ? "cosign" : "openpgp";
    for (const key of missingKeys().filter((candidate) => candidate.kind === kind)) {
      try {
        await key.check(signature, digest);
        valid.set(key, signature);
      } catch (error) {
        rejected.add(`a signature does not match ${key.name}: ${messageOf(error)}`);
      }
    }
  };
  /** Resolves to false if the place could not be read. */
  const search = async (signatures: Signatures): Promise<boolean> => {
    try {
      for await (const signature of signatures) {
        await checkSignature(signature);
        // Abort the other searches, so that a hanging one causes no delay.
        if (satisfied()) {
          abort(new Error("verified"));
          break;
        }
        await setImmediate(undefined, { signal });
      }
      return true;
    } catch (error) {
      unreachable.add(messageOf(error));
      return false;
    }
  };

  let answered: boolean[] = [];
  try {
    await search(configMapSignatures(options.configMaps ?? [], digest));
    if (!satisfied())
      answered = await Promise.all(remoteSources({ ...reference, digest }, { ...options, signal }).map(search));
  } finally {
    release();
  }

  const keys = satisfied()?.keys;
  if (!keys) {
    const outcome = { missing: missingKeys(), rejected, unreachable, isAnyAnswered: answered.includes(true) };
    const message = failureMessage(options.file?.path ?? image, outcome);
    throw unreachable.size > 0 ? new SignatureUnknownError(message) : new Error(message);
  }
  const signatures = [...new Set(keys.flatMap((key) => valid.get(key) ?? []))];
  return { digest, signedBy: keys.map(({ name }) => name), signatures };
}

function remoteSources(image: ImageReference & { digest: string }, options: VerifyOptions): Signatures[] {
  const { digest } = image;
  const { ca, proxy, idleTimeoutMs, signal, rateLimits, trusted, file } = options;
  const openPgp = trusted.filter(({ keys }) => keys.some(({ kind }) => kind === "openpgp"));
  // Only the release's own stores may be files: editing ClusterVersion must not give access to the operator's files.
  const defaultStores = openPgp.flatMap(({ stores = [] }) => stores.map((url) => ({ url, allowFile: true })));
  const stores = openPgp.length > 0 ? (options.signatureStores ?? defaultStores) : [];
  const inStores = stores.map((store) =>
    storeSignatures(store, digest, { ca, proxy, idleTimeoutMs, signal, rateLimits }),
  );
  if (!trusted.some(({ keys }) => keys.some(({ kind }) => kind === "cosign"))) return inStores;
  if (file) return [...inStores, file.signatures];

  const open = (location: ImageReference): ImageSource => openRepository(location, "pull", options);
  const sources = locationsOf(image, options.mirrors).map(open);
  const attached = sources.flatMap((source) => [bundledSignatures(source, digest), classicSignatures(source, digest)]);
  return [...inStores, ...attached];
}

type Outcome = { missing: TrustedKey[]; rejected: Set<string>; unreachable: Set<string>; isAnyAnswered: boolean };

/** Causes are sorted, so that the same failure gives the same message and status is not rewritten. */
function failureMessage(image: string, { missing, rejected, unreachable, isAnyAnswered }: Outcome): string {
  const names = [...new Set(missing.map(({ name }) => name))].join(" or ");
  const causes = [unreachable, rejected]
    .flatMap((set) => [...set].toSorted().slice(0, 3))
    .map((cause) => truncate(cause, 400))
    .join("; ");
  if (unreachable.size === 0) return `${image} is not signed by ${names}: ${causes || "no signature was found"}`;
  // The signature may be in the place that could not be read. But on a disconnected cluster, a mirror may lack it.
  const elsewhere = isAnyAnswered ? `; the places that answered have none by ${names}` : "";
  return `cannot check the signature of ${image}: ${causes}${elsewhere}`;
}
