// The kubeconfig's `oidc` auth provider, which behaves as client-go's does.
import { readFile } from "node:fs/promises";
import { text as readText } from "node:stream/consumers";
import * as z from "zod";
import { basicAuthorization, parseHttpUrl } from "../api/http.ts";
import { type Json, numberAt, stringAt, tryParseJson } from "../api/json.ts";
import { messageOf, truncate } from "../api/text.ts";
import { parseWith } from "../api/validation.ts";
import { startDeadline } from "./deadline.ts";
import type { Plugin } from "./exec-plugin.ts";
import { proxyFor, proxyFromEnvironment } from "./proxy.ts";
import { Transport } from "./transport.ts";

export type OidcConfig = Record<string, string>;

/** Where the tokens are kept between runs. */
export interface TokenStore {
  /** The current config. It throws if new tokens could not be saved. */
  read(): Promise<OidcConfig>;
  save(tokens: OidcConfig): Promise<void>;
}

const refreshSchema = z.object({
  "idp-issuer-url": z.string().min(1),
  "client-id": z.string().min(1),
  "client-secret": z.string().default(""),
  "refresh-token": z.string(),
  "idp-certificate-authority": z.string().optional(),
  "idp-certificate-authority-data": z.string().optional(),
});

type Refresh = z.infer<typeof refreshSchema>;
type Answer = { status: number; location: string | undefined; body: Json | undefined };

const expiryMarginMs = 10_000;
const requestTimeoutMs = 30_000;
const maxRedirects = 10;

export function oidcPlugin(initial: OidcConfig, store: TokenStore): Plugin {
  let config = initial;
  return async () => {
    if (!isCurrent(config)) {
      if (!config["refresh-token"]) throw new Error("the OIDC id-token is missing or has expired; log in again");
      // kubectl may have used the refresh token since, and a provider may end the session if it is used twice.
      config = await store.read();
    }
    if (!isCurrent(config)) {
      const tokens = await refresh(parseWith(refreshSchema, config, "the OIDC auth-provider's config"));
      config = { ...config, ...tokens };
      await store.save(tokens);
      if (!tokens["id-token"])
        throw new Error('the OIDC provider sent no new id_token; log in again, with the scope "openid"');
    }
    return { authorization: `Bearer ${config["id-token"]}` };
  };
}

function isCurrent({ "id-token": token }: OidcConfig): boolean {
  if (!token) return false;
  const parts = token.split(".");
  const claims = parts.length === 3 ? tryParseJson(Buffer.from(parts[1] ?? "", "base64url").toString()) : undefined;
  if (claims === undefined) throw new Error("the OIDC id-token is not a JWT");
  return Date.now() + expiryMarginMs < (numberAt(claims, "exp") ?? 0) * 1000;
}

async function refresh(config: Refresh): Promise<OidcConfig> {
  const { "client-id": id, "client-secret": secret, "refresh-token": token } = config;
  const ca = await authorityOf(config);
  const endpoint = await tokenEndpoint(config["idp-issuer-url"], ca);
  const grant = { grant_type: "refresh_token", refresh_token: token };
  // Providers differ in where they want the client's secret, so both places are tried.
  const authorization = basicAuthorization(encodeURIComponent(id), encodeURIComponent(secret));
  const first = await ask(endpoint, ca, grant, { authorization });
  const inForm = { ...grant, client_id: id, ...(secret && { client_secret: secret }) };
  const { status, body } = first.status === 200 ? first : await ask(endpoint, ca, inForm);
  const [idToken, refreshToken] = [stringAt(body, "id_token"), stringAt(body, "refresh_token")];
  if (status === 200)
    return { ...(idToken && { "id-token": idToken }), ...(refreshToken && { "refresh-token": refreshToken }) };
  // Only the error's code is shown: some providers quote the token in its description.
  const codes = [body, first.body].flatMap((answer) => /^\w+$/.exec(stringAt(answer, "error") ?? "") ?? []);
  const code = codes.find((one) => one === "invalid_grant") ?? codes[0] ?? `status ${status}`;
  const fix = code === "invalid_client" ? "check client-id and client-secret" : "log in again";
  const advice = status === 429 || status >= 500 ? "try again later" : fix;
  throw new Error(`the OIDC provider at ${endpoint.origin} did not renew the token (${truncate(code, 40)}); ${advice}`);
}

/** Unlike the kubeconfig's other paths, kubectl takes this one from the working folder. */
async function authorityOf(config: Refresh): Promise<string | undefined> {
  const { "idp-certificate-authority": path, "idp-certificate-authority-data": data } = config;
  if (data) return Buffer.from(data, "base64").toString();
  return path ? readFile(path, "utf8") : undefined;
}

async function tokenEndpoint(issuer: string, ca: string | undefined): Promise<URL> {
  const address = `${issuer.replace(/\/$/, "")}/.well-known/openid-configuration`;
  const next = (target: string, from?: URL): URL => {
    const url = parseHttpUrl(target, from);
    if (url && (url.protocol === "https:" || from?.protocol !== "https:")) return url;
    throw new Error(`the OIDC provider ${issuer} has an address that is not an https URL`);
  };
  let url = next(address);
  for (let redirects = 0; ; redirects++) {
    const { status, location, body } = await ask(url, ca);
    const endpoint = status === 200 && stringAt(body, "token_endpoint");
    if (endpoint) return next(endpoint, url);
    if (!location || redirects === maxRedirects)
      throw new Error(`${address} names no token_endpoint (status ${status})`);
    url = next(location, url);
  }
}

/** A GET, or a POST of `form`. A refresh is never cancelled, since its answer may hold the only usable token. */
async function ask(url: URL, ca: string | undefined, form?: Record<string, string>, given = {}): Promise<Answer> {
  const transport = new Transport({ server: url, proxy: proxyFor(url, proxyFromEnvironment(process.env)) });
  const { signal, release } = startDeadline(requestTimeoutMs, undefined, "no answer in");
  const body = form && new URLSearchParams(form).toString();
  const posted = body && { "content-type": "application/x-www-form-urlencoded", "content-length": `${body.length}` };
  const headers = { accept: "application/json", "user-agent": "keelson", ...posted, ...given };
  try {
    const request = { method: form ? "POST" : "GET", path: url.pathname + url.search, headers, body, signal };
    const response = await transport.send({ ...request, tls: { ca }, purpose: "requests" });
    const { status, headers: received } = response;
    return { status, location: received.location, body: tryParseJson(await readText(response.body)) };
  } catch (error) {
    const cause = messageOf(signal.aborted ? signal.reason : error);
    throw new Error(`cannot reach the OIDC provider at ${url.origin}: ${cause}`, { cause: error });
  } finally {
    release();
    transport.close();
  }
}
