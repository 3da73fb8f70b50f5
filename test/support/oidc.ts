import { once } from "node:events";
import https from "node:https";
import { join } from "node:path";
import { afterAll } from "vitest";
import Provider from "oidc-provider";
import { certificateChain } from "./certificates.ts";
import { scratchFolder, writeFiles } from "./releases.ts";

const secret = "s3cret +/%:&";
const clients = {
  basic: { client_secret: secret, token_endpoint_auth_method: "client_secret_basic" },
  public: { token_endpoint_auth_method: "none" },
};

/** A certified OpenID provider, for one test file. A refresh token works once, and using it again ends the session. */
export async function useOidcProvider() {
  const chain = await certificateChain();
  const server = https.createServer(chain);
  await once(server.listen(0, "127.0.0.1"), "listening");
  afterAll(() => server.close().closeAllConnections());
  const issuer = `https://127.0.0.1:${server.address().port}`;
  const common = { grant_types: ["authorization_code", "refresh_token"], redirect_uris: [`${issuer}/back`] };
  const provider = new Provider(issuer, {
    clients: Object.entries(clients).map(([id, client]) => ({ client_id: id, ...common, ...client })),
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    features: { devInteractions: { enabled: false } },
    cookies: { keys: ["test"] },
    ttl: { AccessToken: 3600, IdToken: 3600, RefreshToken: 3600, Grant: 3600 },
    rotateRefreshToken: true,
  });
  server.on("request", provider.callback());
  let refreshes = 0;
  provider.on("grant.success", () => refreshes++);

  const dir = writeFiles(scratchFolder(), [["ca.pem", chain.root]]);
  const flags = { "issuer-url": issuer, "client-id": "basic", "ca-file": join(dir, "ca.pem"), "username-prefix": "-" };

  return {
    refreshes: () => refreshes,
    /** These make an API server accept the tokens of the client "basic". */
    apiServerArgs: Object.entries(flags).map(([name, value]) => `--oidc-${name}=${value}`),
    caFile: flags["ca-file"],
    /** The auth-provider config of a user whose id-token has expired. */
    async logIn(accountId: string, clientId: keyof typeof clients = "basic") {
      const scope = "openid offline_access";
      const grant = new provider.Grant({ accountId, clientId });
      grant.addOIDCScope(scope);
      const [grantId, client] = [await grant.save(), await provider.Client.find(clientId)];
      const token = new provider.RefreshToken({ accountId, client, grantId, scope, gty: "authorization_code" });
      return {
        "idp-issuer-url": issuer,
        "idp-certificate-authority-data": btoa(chain.intermediate),
        "client-id": clientId,
        ...(clientId === "basic" && { "client-secret": secret }),
        "id-token": `e30.${Buffer.from('{"exp":1}').toString("base64url")}.x`,
        "refresh-token": await token.save(),
      };
    },
  };
}
