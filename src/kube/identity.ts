export type TlsIdentity = {
  ca?: string;
  cert?: string;
  key?: string;
  servername?: string;
  rejectUnauthorized?: boolean;
};
export type Identity = { headers: Record<string, string | string[]>; tls: TlsIdentity };

export interface Credentials {
  server: URL;
  /** The kubeconfig's context; absent in a pod. */
  context?: string;
  /** The context's namespace, or the pod's. */
  namespace?: string;
  proxy?: URL;
  /** Reads tokens and certificates again, since they rotate. `rejected` means that the last ones got a 401. */
  identify(rejected: boolean, signal?: AbortSignal): Promise<Identity>;
}
