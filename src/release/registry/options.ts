import type { RateLimits } from "../http/rate-limits.ts";
import type { NetworkOptions } from "../http/request.ts";
import type { ManifestCache } from "./manifest-cache.ts";
import type { CredentialProvider } from "./provider.ts";

/** As in OpenShift's ImageDigestMirrorSet. `source` and each mirror are a registry, or a repository or prefix in one. */
export interface MirrorRule {
  source: string;
  mirrors: readonly string[];
  neverContactSource?: boolean;
  /** A mirror could point a tag at other content, so OpenShift's rules apply only to digests. */
  digestsOnly?: boolean;
}

export interface RegistryOptions extends NetworkOptions {
  /** Contents of `.dockerconfigjson` or `.dockercfg`, tried in order. Credential helpers in them are ignored. */
  pullSecrets?: readonly string[];
  /** A Docker config file, whose credential helpers are run. None is read unless it is named here. */
  authFile?: string;
  /** The kubelet's kind of plugins, which are asked last. */
  credentialProviders?: readonly CredentialProvider[];
  /** PEM certificates to trust for one host each, by `host[:port]`. */
  hostCas?: ReadonlyMap<string, string>;
  /** Registries that may present any certificate, or speak plain HTTP: hosts, paths in them, or `*.domain`. */
  insecureRegistries?: readonly string[];
  /** A process that keeps retrying passes the same two each time. */
  rateLimits?: RateLimits;
  manifests?: ManifestCache;
  /** Tried in order before the source, for reading only. */
  mirrors?: readonly MirrorRule[];
  /** Falls back to plain HTTP where a registry does not speak TLS. On loopback this is always allowed. */
  plainHttp?: boolean;
  /** Which image of an index to read, as Go names it (`amd64`). Defaults to this machine's. */
  architecture?: string;
}
