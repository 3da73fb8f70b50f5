import { mayLackTls } from "../http/errors.ts";
import { httpRequest, type HostOptions, type HttpOptions, type HttpResponse } from "../http/request.ts";
import { credentialsFor } from "./credentials.ts";
import { authorizationFor, namesTokenService } from "./login.ts";
import type { RegistryOptions } from "./options.ts";
import { canonicalRegistry, type ImageReference } from "./reference.ts";
import { tlsPolicy } from "./tls.ts";

export type Actions = "pull" | "pull,push";
/** Sends a request to a path below the repository, or to a URL that the registry gave. */
export type Send = (target: string | URL, request?: HttpOptions) => Promise<HttpResponse>;

/** A registry answered 401 or 403 to every login that there is for it. */
export class LoginError extends Error {}

/** `Authorization` headers, by the only origin that may get each. */
type Logins = ReadonlyMap<string, string>;
/** `followRedirects` also holds for the requests of a login. */
type SessionOptions = RegistryOptions &
  Pick<HttpOptions, "followRedirects"> & {
    /** Another repository of the registry that a token must cover, to mount blobs from. */
    alsoPulls?: string;
  };
type Attempt = (logins: Logins) => Promise<HttpResponse>;

const maxChallengers = 4;
const repositoryInPath = /\/v2\/(.+?)\/(?:manifests|blobs|referrers|tags)\/(?:uploads\/)?[^/]*$/;

/** Sends requests to one repository. It logs in when challenged, and falls back to plain HTTP where that is allowed. */
export function openSession(image: ImageReference, actions: Actions, options: SessionOptions): Send {
  const { ca, proxy, idleTimeoutMs, signal, followRedirects } = options;
  const tls = tlsPolicy(image, options);
  const network = { ca, proxy, idleTimeoutMs, signal, followRedirects, forHost: tls.forHost };
  const host = image.registry === "docker.io" ? "registry-1.docker.io" : image.registry;
  const accepted = new Map<string, string>();
  let base = new URL(`https://${host}/v2/${image.repository}/`);
  let speaksTls = false;
  let rootAnswer: Promise<HttpResponse> | undefined;

  async function sendOnce(target: string | URL, request: HttpOptions, logins: Logins): Promise<HttpResponse> {
    const url = new URL(target, base);
    const isTls = url.protocol === "https:" && url.origin === base.origin;
    const forHost = (to: URL): HostOptions => {
      // The registry has answered with a redirect, so a failure from here on is another host's.
      speaksTls ||= isTls && to.origin !== url.origin;
      return { ...tls.forHost(to), authorization: logins.get(to.origin) };
    };
    try {
      const response = await httpRequest(url, { ...network, ...request, forHost });
      speaksTls ||= isTls;
      return response;
    } catch (error) {
      const mayFallBack = !speaksTls && url.protocol === "https:" && tls.allowsPlainHttp(base);
      if (!mayLackTls(error) || !mayFallBack || typeof target !== "string") throw error;
      base = new URL(`http://${host}${base.pathname}`);
      return sendOnce(target, request, logins);
    }
  }

  /** The repository that `url` is in. Undefined if it is not a registry's, or a login could not be sent there safely. */
  function repositoryAt(url: URL): ImageReference | undefined {
    if (url.origin === base.origin) return image;
    const repository = repositoryInPath.exec(url.pathname)?.[1];
    const isSafe = url.protocol === "https:" || (url.host !== base.host && tls.allowsPlainHttp(url));
    return repository && isSafe ? { registry: canonicalRegistry(url.host), repository } : undefined;
  }

  /** Answers the challenge of one host, which may be the target of a redirect, with that host's own logins. */
  async function logIn(challenged: HttpResponse, attempt: Attempt): Promise<HttpResponse> {
    const { url, headers } = challenged;
    const [header, location] = [headers["www-authenticate"] ?? "", repositoryAt(url)];
    if (location !== image && !(location ? header : namesTokenService(header))) return challenged;
    challenged.discard();
    const scopes = location ? [`repository:${location.repository}:${actions}`] : [];
    if (location === image && options.alsoPulls) scopes.push(`repository:${options.alsoPulls}:pull`);
    const challenge = { header, url, scopes, network };
    const tryLogin = async (login: string | undefined): Promise<HttpResponse | undefined> => {
      if (!login) return undefined;
      const response = await attempt(new Map([...accepted, [url.origin, login]]));
      if (response.url.origin !== url.origin || ![401, 403].includes(response.status)) {
        accepted.set(url.origin, login);
        return response;
      }
      response.discard();
      return undefined;
    };

    const problems: string[] = [];
    let hasLogin = false;
    for await (const credential of location ? credentialsFor(location, options, problems) : []) {
      hasLogin = true;
      const response = await tryLogin(await authorizationFor(challenge, credential));
      if (response) return response;
    }
    const anonymous = await tryLogin(await authorizationFor(challenge));
    if (anonymous) return anonymous;
    throw loginError(location ?? { ...image, registry: url.host }, actions, hasLogin, problems);
  }

  /** Some registries challenge only at `/v2/`, and elsewhere hide a private repository behind a 403 or a 404. */
  async function logInUnasked(hidden: HttpResponse, attempt: Attempt): Promise<HttpResponse> {
    rootAnswer ??= sendOnce("/v2/", {}, new Map()).then((response) => (response.discard(), response));
    const root = await rootAnswer.catch(() => undefined);
    if (root?.status !== 401 || root.url.origin !== base.origin) return hidden;
    try {
      const response = await logIn(root, attempt);
      hidden.discard();
      return response;
    } catch (error) {
      // In a public repository, a 404 is true whatever the login.
      if (error instanceof LoginError && hidden.status === 404) return hidden;
      hidden.discard();
      throw error;
    }
  }

  return async (target, request = {}) => {
    const attempt: Attempt = (logins) => sendOnce(target, request, logins);
    const challengers = new Set<string>();
    const isAnonymous = !accepted.has(base.origin);
    let response = await attempt(accepted);
    const mayBeHidden = [403, 404].includes(response.status) && response.url.origin === base.origin;
    if (isAnonymous && mayBeHidden && hasLogins(options)) response = await logInUnasked(response, attempt);
    // Each host of a chain of redirects may ask once.
    while (response.status === 401 && !challengers.has(response.url.origin) && challengers.size < maxChallengers) {
      challengers.add(response.url.origin);
      response = await logIn(response, attempt);
    }
    return response;
  };
}

function hasLogins({ pullSecrets = [], authFile, credentialProviders = [] }: RegistryOptions): boolean {
  return Boolean(authFile) || pullSecrets.length + credentialProviders.length > 0;
}

function loginError(image: ImageReference, actions: Actions, hasLogin: boolean, problems: string[]): LoginError {
  const access = `${actions === "pull" ? "pull from" : "push to"} ${image.repository}`;
  const summary = hasLogin
    ? `${image.registry} refused the login, or it may not ${access}`
    : `${image.registry} needs a login to ${access}`;
  const causes = hasLogin || problems.length > 0 ? problems : ["none is configured for it"];
  return new LoginError([summary, ...causes].join(", and "));
}
