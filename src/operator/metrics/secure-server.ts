import { constants } from "node:crypto";
import { readFileSync, unwatchFile, watchFile } from "node:fs";
import type { IncomingMessage, RequestListener } from "node:http";
import { createServer, type Server } from "node:https";
import { createSecureContext, type SecureContextOptions, TLSSocket } from "node:tls";
import { sameJson, stringAt } from "../../api/json.ts";
import { kinds } from "../../api/kinds.ts";
import { messageOf } from "../../api/text.ts";
import { ObjectCache } from "../../kube/cache.ts";
import type { Monitored } from "./collector.ts";
import { tlsPolicy } from "./tls-policy.ts";

type Pair = { cert: string; key: string };

/** Where the API server publishes the authorities of its own clients. */
const clientCaRef = { ...kinds.configMap, namespace: "kube-system", name: "extension-apiserver-authentication" };
const scraper = "system:serviceaccount:openshift-monitoring:prometheus-k8s";
const probes = ["/healthz", "/readyz"];

/** HTTPS whose certificate, client authorities and TLS profile follow their sources, with no restart. */
export function createSecureServer(monitored: Monitored, files: Pair, listener: RequestListener): Server {
  const { options, client, inputs, log, signal } = monitored;
  const checksClients = !options.hypershift;
  let pair = readPair(files);
  const authorities = checksClients
    ? new ObjectCache(client, clientCaRef, { log, signal, onChange: () => refresh() })
    : undefined;
  const wanted = (): SecureContextOptions => ({
    ...pair,
    ...tlsPolicy(options, inputs.get("apiServer")),
    // Never undefined, which would mean the public authorities.
    ca: [stringAt(authorities?.get(clientCaRef), "data", "client-ca-file") ?? []].flat(),
    allowPartialTrustChain: true,
    secureOptions: constants.SSL_OP_NO_TICKET,
  });
  let current = wanted();
  // A client with no certificate gets through the handshake, since a kubelet's probe has none.
  const server = createServer(
    { ...current, requestCert: checksClients, rejectUnauthorized: false },
    (request, response) => {
      // A certificate is judged in the handshake, so each request has one of its own.
      response.setHeader("connection", "close");
      const refusal = checksClients && !probes.includes(request.url?.split("?")[0] ?? "") && refusalOf(request);
      if (refusal) response.writeHead(refusal.code, { "content-type": "text/plain" }).end(`${refusal.text}\n`);
      else listener(request, response);
    },
  );

  function refresh(): void {
    const next = wanted();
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
      pair = readPair(files);
      refresh();
      log.info({ file: files.cert }, "loaded the serving certificate");
    } catch (error) {
      log.warn({ error: messageOf(error) }, "keeping the serving certificate from before");
    }
  };
  inputs.subscribe((object, previous) => (object ?? previous)?.kind === kinds.apiServer.kind && refresh());
  // Polled, since a mounted Secret changes by a swap of links that file events miss.
  for (const path of Object.values(files)) {
    watchFile(path, { interval: 1_000, persistent: false }, reload);
    signal.addEventListener("abort", () => unwatchFile(path, reload));
  }
  return server;
}

function readPair(files: Pair): Pair {
  try {
    const pair = { cert: readFileSync(files.cert, "utf8"), key: readFileSync(files.key, "utf8") };
    if (!pair.cert || !pair.key) throw new Error("a file is empty");
    createSecureContext(pair);
    return pair;
  } catch (error) {
    throw new Error(`cannot serve HTTPS with ${files.cert} and ${files.key}: ${messageOf(error)}`, { cause: error });
  }
}

function refusalOf({ socket }: IncomingMessage): { code: number; text: string } | undefined {
  const certificate = socket instanceof TLSSocket && socket.authorized && socket.getPeerCertificate();
  if (!certificate || !certificate.raw)
    return { code: 401, text: "a client certificate that the cluster trusts is needed" };
  return certificate.subject.CN === scraper ? undefined : { code: 403, text: `only ${scraper} may read the metrics` };
}
