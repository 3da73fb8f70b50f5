// Issues a random token into a Secret for each Token resource, and replaces it when its lifetime ends.
import { randomBytes } from "node:crypto";
import { kinds, type KubeObject, parseWith, refOf, runOperator, stringAt } from "keelson/sdk";
import * as z from "zod";

const namespace = "example-tokens";
const group = "examples.keelson.dev";
const labels = { [`${group}/token`]: "true" };
const issuedKey = `${group}/issued`;
const specSchema = z.object({ bytes: z.int(), lifetimeSeconds: z.int() });

/** The token before this one stays in the Secret, so that its users have a lifetime in which to catch up. */
function secretFor(token: KubeObject, bytes: number, old: KubeObject | undefined): KubeObject {
  const { name, uid = "" } = token.metadata;
  return {
    ...kinds.secret,
    metadata: {
      name,
      namespace,
      labels,
      annotations: { [issuedKey]: new Date().toISOString() },
      ownerReferences: [{ apiVersion: token.apiVersion, kind: token.kind, name, uid, controller: true }],
      resourceVersion: old?.metadata.resourceVersion,
    },
    data: { token: btoa(randomBytes(bytes).toString("base64url")), previous: stringAt(old, "data", "token") },
  };
}

const relatedObjects = [{ group, resource: "tokens", namespace, name: "" }];
const options = { name: "tokens", namespace, relatedObjects, availableAfterFirstPass: true };

await runOperator(options, ({ client, controller, events, status, watch }) => {
  const tokens = watch({ apiVersion: `${group}/v1`, kind: "Token", namespace });
  const secrets = watch({ ...kinds.secret, namespace, labelSelector: `${group}/token` });
  status.set("IssuerUpgradeable", true);

  controller({
    name: "Issuer",
    for: tokens,
    watches: [{ watch: secrets, keys: ({ metadata }) => [`${namespace}/${metadata.name}`] }],
    async sync(key, { requeueAfter }) {
      const token = tokens.get(key);
      if (!token) return;
      const { bytes, lifetimeSeconds } = parseWith(specSchema, token["spec"], "spec");
      const old = secrets.get(key);
      const expiry = Date.parse(old?.metadata.annotations?.[issuedKey] ?? "") + lifetimeSeconds * 1000;

      if (expiry > Date.now() && stringAt(old, "data", "token")) {
        const expires = new Date(expiry).toISOString();
        if (stringAt(token, "status", "expires") !== expires)
          await client.patch(refOf(token), { status: { expires } }, { subresource: "status" });
        return requeueAfter(expiry - Date.now());
      }
      // Neither write can overwrite a Secret that is someone else's. Each runs this key again, through the watch.
      const secret = secretFor(token, bytes, old);
      await (old ? client.replace(secret) : client.create(secret));
      events.normal("Issued", "issued a new token", { ...refOf(token), uid: token.metadata.uid });
    },
  });
});
