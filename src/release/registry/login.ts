import * as z from "zod";
import { basicAuthorization, parseHttpUrl } from "../../api/http.ts";
import { parseDocument } from "../../api/validation.ts";
import { retryTransient } from "../http/retry.ts";
import { httpRequest, type HttpOptions } from "../http/request.ts";
import type { Credential } from "./credentials.ts";

/** A `WWW-Authenticate` header from `url`, with the scopes to get access to if they are known. */
type Challenge = { header: string; url: URL; scopes: string[]; network: HttpOptions };
type TokenQuery = { service: string | undefined; scopes: string[] };

const tokenSchema = z.object({ token: z.string().nullish(), access_token: z.string().nullish() });
const schemeOrParameter = /([^\s,="]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?/g;

/** The `Authorization` header to try, or undefined if `credential` does not yield one. */
export async function authorizationFor(challenge: Challenge, credential?: Credential): Promise<string | undefined> {
  const { header, url, network } = challenge;
  if (credential && "bearer" in credential) return `Bearer ${credential.bearer}`;
  const parameters = bearerParameters(header);
  if (!parameters) return basicLogin(credential);
  const realm = parseHttpUrl(parameters.get("realm") ?? "");
  if (!realm) throw new Error(`${url.host} asks for a token without saying where to get one`);
  if (realm.protocol === "http:" && url.protocol === "https:" && !network.forHost?.(realm).insecure) {
    throw new Error(`${url.host} asks for a login at ${realm.origin}, which is not encrypted`);
  }
  // Behind a proxy, the registry's scopes may name the repository differently. Ours covers later requests.
  const theirScopes = parameters.get("scope")?.split(" ").filter(Boolean) ?? [];
  const scopes = [...new Set([...challenge.scopes, ...theirScopes])];
  const request = tokenRequest(realm, { service: parameters.get("service"), scopes }, credential);
  return fetchToken(realm, { ...network, ...request, maxBytes: 2 ** 20 });
}

export function namesTokenService(header: string): boolean {
  return bearerParameters(header)?.has("realm") ?? false;
}

/** RFC 9110, section 11.6.1: one header may hold several challenges, and a quoted value may hold anything. */
function bearerParameters(header: string): Map<string, string> | undefined {
  const schemes = new Map<string, Map<string, string>>();
  let current: Map<string, string> | undefined;
  for (const [, name = "", quoted, bare] of header.matchAll(schemeOrParameter)) {
    const value = quoted?.replaceAll(/\\(.)/g, "$1") ?? bare;
    if (value === undefined) schemes.set(name.toLowerCase(), (current = new Map<string, string>()));
    else current?.set(name.toLowerCase(), value);
  }
  return schemes.get("bearer");
}

function basicLogin(credential: Credential | undefined): string | undefined {
  if (!credential || !("username" in credential)) return undefined;
  return basicAuthorization(credential.username, credential.password);
}

/** The query goes into the body for an identity token, and is otherwise added to `realm`. */
function tokenRequest(realm: URL, { service, scopes }: TokenQuery, credential: Credential | undefined): HttpOptions {
  if (credential && "identityToken" in credential) {
    const grant = { grant_type: "refresh_token", refresh_token: credential.identityToken, client_id: "keelson" };
    const form = new URLSearchParams({ ...(service && { service }), scope: scopes.join(" "), ...grant });
    const headers = { "content-type": "application/x-www-form-urlencoded" };
    return { method: "POST", headers, body: Buffer.from(form.toString()) };
  }
  if (service) realm.searchParams.set("service", service);
  for (const scope of scopes) realm.searchParams.append("scope", scope);
  const authorization = basicLogin(credential);
  return { headers: authorization ? { authorization } : {} };
}

/** Returns undefined if the token service rejects the credential. */
async function fetchToken(realm: URL, request: HttpOptions): Promise<string | undefined> {
  const response = await retryTransient(() => httpRequest(realm, request), request.signal);
  if (response.status !== 200) {
    response.discard();
    if ([400, 401, 403].includes(response.status)) return undefined;
    throw new Error(`the token service at ${realm.origin} answered ${response.status}`);
  }
  const issued = parseDocument(tokenSchema, await response.bytes(), `the answer of ${realm.origin}`);
  const token = issued.token || issued.access_token;
  if (!token) throw new Error(`the token service at ${realm.origin} issued no token`);
  return `Bearer ${token}`;
}
