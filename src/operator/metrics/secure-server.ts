import { constants } from "node:crypto";
import { readFileSync, unwatchFile, watchFile } from "node:fs";
import type { RequestListener } from "node:http";
import { createServer, type Server } from "node:https";
import { createSecureContext, type SecureContextOptions } from "node:tls";
import { sameJson, stringAt } from "../../api/json.ts";
import { kinds } from "../../api/kinds.ts";
import { messageOf } from "../../api/text.ts";
import { ObjectCache } from "../../kube/cache.ts";
import { authorize } from "./authorize.ts";
import type { MonitoringContext } from "./collector.ts";
import { tlsPolicy } from "./tls-policy.ts";
import { TokenReviews } from "./token-reviews.ts";

type KeyPair = { cert: string; key: string };

/** Where the API server publishes its client CA bundle. */
const clientCaRef = { ...kinds.configMap, namespace: "kube-system", name: "extension-apiserver-authentication" };
const probePaths = ["/healthz", "/readyz"];

/** An HTTPS server that reloads its certificate, client CAs and TLS profile when they change. */
export function createSecureServer(context: MonitoringContext, files: KeyPair, listener: RequestListener): Server {
  const { options, client, inputs, log, signal } = context;
  const checksClients = !options.hypershift;
  const tokens = new TokenReviews(client, log);
  let pair = readKeyPair(files);
  const clientCaCache = checksClients
    ? new ObjectCache(client, clientCaRef, { log, signal, onChange: () => refresh() })
    : undefined;
  const tlsOptions = (): SecureContextOptions => ({
    ...pair,
    ...tlsPolicy(options, inputs.get("apiServer")),
    // Never undefined, which would trust the public CAs.
    ca: [stringAt(clientCaCache?.get(clientCaRef), "data", "client-ca-file") ?? []].flat(),
    allowPartialTrustChain: true,
    secureOptions: constants.SSL_OP_NO_TICKET,
  });
  let current = tlsOptions();
  // A client with no certificate gets through the handshake, since a kubelet's probe has none.
  const server = createServer(
    { ...current, requestCert: checksClients, rejectUnauthorized: false },
    (request, response) => {
      // A client certificate is verified only in the handshake, so each request gets its own connection.
      response.setHeader("connection", "close");
      if (!checksClients || probePaths.includes(request.url?.split("?")[0] ?? "")) return listener(request, response);
      void authorize(request, tokens).then((denial) => {
        if (denial) response.writeHead(denial.code, { "content-type": "text/plain" }).end(`${denial.text}\n`);
        else listener(request, response);
      });
    },
  );

  function refresh(): void {
    const next = tlsOptions();
    if (sameJson(next, current)) return;
    current = next;
    try {
      server.setSecureContext(next);
    } catch (error) {
      log.warn({ error: messageOf(error) }, "cannot use the cluster's TLS settings; keeping those from before");
    }
  }
  const reload = (): void => {
    try {
      pair = readKeyPair(files);
      refresh();
      log.info({ file: files.cert }, "loaded the serving certificate");
    } catch (error) {
      log.warn({ error: messageOf(error) }, "keeping the serving certificate from before");
    }
  };
  inputs.subscribe((object, previous) => (object ?? previous)?.kind === kinds.apiServer.kind && refresh());
  // Polled, since a mounted Secret is updated by a symlink swap that file events miss.
  for (const path of Object.values(files)) {
    watchFile(path, { interval: 1_000, persistent: false }, reload);
    signal.addEventListener("abort", () => unwatchFile(path, reload));
  }
  return server;
}

function readKeyPair(files: KeyPair): KeyPair {
  try {
    const pair = { cert: readFileSync(files.cert, "utf8"), key: readFileSync(files.key, "utf8") };
    if (!pair.cert || !pair.key) throw new Error("a file is empty");
    createSecureContext(pair);
    return pair;
  } catch (error) {
    throw new Error(`cannot serve HTTPS with ${files.cert} and ${files.key}: ${messageOf(error)}`, { cause: error });
  }
}
