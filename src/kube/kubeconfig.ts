import { readFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { basicAuthorization, parseHttpUrl } from "../api/http.ts";
import type { Json } from "../api/json.ts";
import { decodeText } from "../yaml/decode.ts";
import type { Credentials, Identity, TlsIdentity } from "./identity.ts";
import { type Cluster, type Context, findContext, readConfigFiles, type User } from "./kubeconfig-files.ts";
import { credentialPlugin } from "./auth-plugins.ts";
import { proxyFor, proxyFromEnvironment } from "./proxy.ts";
import { secureContextOf } from "./secure-context.ts";

type PemField = "certificate-authority" | "client-certificate" | "client-key";
type PemSources = { [field in PemField | `${PemField}-data`]?: string | null } & { file: string };

async function readText(kubeconfig: string, path: string | null | undefined): Promise<string | undefined> {
  return path ? decodeText(await readFile(resolve(dirname(kubeconfig), path))) : undefined;
}

/** Inline data takes precedence over a file. */
async function readPem(entry: PemSources, field: PemField): Promise<string | undefined> {
  const data = entry[`${field}-data`];
  return data ? Buffer.from(data, "base64").toString() : readText(entry.file, entry[field]);
}

function impersonation(user: User): Identity["headers"] {
  const headers: Identity["headers"] = {};
  if (user.as) headers["impersonate-user"] = user.as;
  if (user["as-uid"]) headers["impersonate-uid"] = user["as-uid"];
  if (user["as-groups"]) headers["impersonate-group"] = user["as-groups"];
  for (const [key, values] of Object.entries(user["as-user-extra"] ?? {}))
    headers[`impersonate-extra-${encodeURIComponent(key)}`] = values;
  return headers;
}

function parseUrl(value: string, what: string): URL {
  const url = parseHttpUrl(value.includes("://") ? value : `https://${value}`);
  if (url) return url;
  throw new Error(`the kubeconfig's ${what} is not an http or https URL`);
}

function clusterInfo(cluster: Cluster, ca: string | undefined): Json {
  return {
    server: cluster.server,
    "certificate-authority-data": ca && Buffer.from(ca).toString("base64"),
    "insecure-skip-tls-verify": cluster["insecure-skip-tls-verify"] ?? undefined,
    "tls-server-name": cluster["tls-server-name"] ?? undefined,
    "proxy-url": cluster["proxy-url"] ?? undefined,
    config: cluster.extensions?.find(({ name }) => name === "client.authentication.k8s.io/exec")?.extension,
  };
}

/** Finds these mistakes at the login, before any connection is made. */
function checkedTls(tls: TlsIdentity): TlsIdentity {
  const { ca, cert, key } = tls;
  if (ca && !tls.rejectUnauthorized)
    throw new Error("a cluster cannot have both a certificate authority and insecure-skip-tls-verify");
  if (!cert !== !key) throw new Error("a client certificate and its key must be given together");
  if (ca !== undefined || cert) secureContextOf(tls);
  return tls;
}

export async function kubeconfigCredentials(paths: string[], chosenContext?: string): Promise<Credentials> {
  return contextCredentials(findContext(await readConfigFiles(paths), chosenContext || undefined));
}

export function contextCredentials(
  { name, namespace, cluster, user }: Context,
  pluginOf = credentialPlugin,
): Credentials {
  const server = parseUrl(cluster.server, "server");
  // As in kubectl, credentials in the file take precedence over an exec plugin.
  const hasCertificate = user["client-certificate"] || user["client-certificate-data"];
  const hasStaticCredentials = user.token || user.tokenFile || (user.exec && (user.username || hasCertificate));
  const plugin = hasStaticCredentials ? undefined : pluginOf(user, user.file, user.name);

  const identify = async (rejected: boolean, signal?: AbortSignal): Promise<Identity> => {
    const ca = await readPem(cluster, "certificate-authority");
    const issued = await plugin?.(clusterInfo(cluster, ca), rejected, signal);
    const token = (await readText(user.file, user.tokenFile))?.trim() || user.token;
    const basicAuth = user.username && basicAuthorization(user.username, user.password ?? "");
    // Like kubectl, this sends no credentials in the clear.
    const authorization =
      server.protocol === "https:" && (token ? `Bearer ${token}` : issued?.authorization || basicAuth);
    if (authorization && /[^ -~]/.test(authorization))
      throw new Error("the token has a line break, or another character that an HTTP header cannot hold");
    return {
      headers: { ...(authorization && { authorization }), ...impersonation(user) },
      tls: checkedTls({
        ca,
        cert: issued?.cert ?? (await readPem(user, "client-certificate")),
        key: issued?.key ?? (await readPem(user, "client-key")),
        servername: cluster["tls-server-name"] || undefined,
        rejectUnauthorized: !cluster["insecure-skip-tls-verify"],
      }),
    };
  };
  const proxy = cluster["proxy-url"]
    ? parseUrl(cluster["proxy-url"], "proxy-url")
    : proxyFor(server, proxyFromEnvironment(process.env));
  return { server, context: name, namespace, proxy, identify };
}
