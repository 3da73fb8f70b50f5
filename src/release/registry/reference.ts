import { truncate } from "../../api/text.ts";

export interface ImageReference {
  /** Host and port; `docker.io` where the text names none. */
  registry: string;
  repository: string;
  tag?: string;
  /** When both are given, the digest decides and the tag is ignored. */
  digest?: string;
}

/** For the names of releases that came from files. `.invalid` is reserved, so no registry can have this name. */
export const reservedRegistry = "keelson.invalid";

export const digestPattern = /^(?:sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128})$/;
const hostLabel = /^[a-z0-9](?:[a-z0-9-]*[a-z0-9])?$/i;
const pathPart = /^[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*$/;

/** Reads `[registry/]repository[:tag][@digest]` as container runtimes do. */
export function parseImageReference(text: string): ImageReference {
  const invalid = (why: string): Error =>
    new Error(`${JSON.stringify(truncate(text, 200))} is not an image reference: ${why}`);
  if (text.includes("://")) throw new Error("an image reference has no scheme: leave out the part up to ://");

  const [named, digest] = splitAt(text, text.indexOf("@"));
  const colon = named.lastIndexOf(":");
  const [name, tag] = splitAt(named, colon > named.lastIndexOf("/") ? colon : -1);
  if (name.length > 255) throw invalid("the name is longer than 255 characters");
  if (digest !== undefined && !digestPattern.test(digest)) {
    throw invalid("a digest is sha256: and 64 lower-case hexadecimal digits");
  }
  if (tag !== undefined && !/^\w[\w.-]{0,127}$/.test(tag)) {
    throw invalid("a tag is up to 128 letters, digits, dots, dashes and underscores");
  }

  const [host, path = name] = namesRegistry(name) ? splitAt(name, name.indexOf("/")) : ["docker.io"];
  if (!isHost(host)) throw invalid("the registry is not a host name with an optional port");
  if (!path.split("/").every((part) => pathPart.test(part))) {
    throw invalid("a repository is lower-case letters and digits, joined by slashes, dots, dashes or underscores");
  }
  const registry = canonicalRegistry(host);
  const repository = registry === "docker.io" && !path.includes("/") ? `library/${path}` : path;
  return { registry, repository, ...(tag && { tag }), ...(digest && { digest }) };
}

export function formatImageReference({ registry, repository, tag, digest }: ImageReference): string {
  return `${registry}/${repository}${tag ? `:${tag}` : ""}${digest ? `@${digest}` : ""}`;
}

/** Whether the text starts with a registry, rather than leaving it to default to Docker Hub. */
export function namesRegistry(text: string): boolean {
  const [first, rest] = splitAt(text, text.indexOf("/"));
  return rest !== undefined && (first === "localhost" || /[.:]/.test(first));
}

export function canonicalRegistry(host: string): string {
  const lower = host.toLowerCase();
  return lower === "index.docker.io" || lower === "registry-1.docker.io" ? "docker.io" : lower;
}

function splitAt(text: string, index: number): [string, string?] {
  return index < 0 ? [text] : [text.slice(0, index), text.slice(index + 1)];
}

function isHost(host: string): boolean {
  const name = host.replace(/:\d{1,5}$/, "");
  const wellFormed = /^\[[0-9a-f:]+\]$/i.test(name) || name.split(".").every((label) => hostLabel.test(label));
  return wellFormed && URL.canParse(`https://${host}`);
}
