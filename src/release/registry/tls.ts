// Which certificates a registry may present, and whether it may speak plain HTTP.
import { isLoopback } from "../../kube/proxy.ts";
import type { HostOptions } from "../http/request.ts";
import type { RegistryOptions } from "./options.ts";
import { canonicalRegistry, type ImageReference } from "./reference.ts";

export type TlsPolicy = {
  forHost: (url: URL) => HostOptions;
  allowsPlainHttp: (url: URL) => boolean;
};

/** For every host that reading `image` leads to. A token service or a blob store inherits nothing from its registry. */
export function tlsPolicy(image: ImageReference, options: RegistryOptions): TlsPolicy {
  const { hostCas = new Map<string, string>(), insecureRegistries = [], plainHttp = false } = options;
  const isInsecure = (url: URL): boolean => insecureRegistries.some((scope) => covers(scope, url, image));
  const casOf = (url: URL): string[] => [...hostCas].flatMap(([host, pem]) => (isHostOf(host, url) ? [pem] : []));
  return {
    forHost: (url) => ({ ca: casOf(url).join("\n"), insecure: isInsecure(url) }),
    allowsPlainHttp: (url) => plainHttp || isLoopback(url) || isInsecure(url),
  };
}

/** A scope is a host with its port, a path in one, or `*.domain` for every host and port below that domain. */
function covers(scope: string, url: URL, { registry, repository }: ImageReference): boolean {
  if (scope.startsWith("*.")) return url.hostname.endsWith(scope.slice(1).toLowerCase());
  const [host = "", ...path] = scope.split("/").filter(Boolean);
  if (!isHostOf(host, url)) return false;
  return path.length === 0 || (isHostOf(registry, url) && `${repository}/`.startsWith(`${path.join("/")}/`));
}

/** Compares as URLs, which leave out a default port. */
function isHostOf(host: string, url: URL): boolean {
  return canonicalRegistry(URL.parse(`${url.protocol}//${host}`)?.host ?? "") === canonicalRegistry(url.host);
}
