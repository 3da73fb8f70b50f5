// Runs a Valkey server for each Database, in any namespace. Deleting a Database leaves the claim that has its data.
import { randomBytes } from "node:crypto";
import { kinds, type ObjectOf, refOf, runOperator, StalledError } from "keelson/sdk";
import { Database } from "./api.ts";

const image = process.env["RELATED_IMAGE_VALKEY"];
if (!image) throw new Error("RELATED_IMAGE_VALKEY is not set");
const namespace = "example-database";

/** Lists a database in the operator's namespace. An owner reference cannot cross namespaces, so a finalizer removes it. */
function listingOf({ metadata }: ObjectOf<typeof Database>) {
  return { ...kinds.configMap, metadata: { namespace, name: `database.${metadata.namespace}.${metadata.name}` } };
}

await runOperator({ name: "database", namespace, availableAfterFirstPass: true }, ({ client, reconciler, watch }) => {
  reconciler({
    name: "Database",
    for: watch(Database),
    owns: [kinds.secret, kinds.service, kinds.statefulSet],
    async reconcile(database, { children, setCondition, setStatus }) {
      const { name } = database.metadata;
      const { memoryMiB, storageGiB } = database.spec;
      // A Service's name is a DNS label, and a StatefulSet adds 11 characters to its own in a label of 63.
      if (!/^[a-z][a-z0-9-]{0,51}$/.test(name))
        throw new StalledError("InvalidName", "use a name of up to 52 characters, with a letter first and no dot");

      const labels = { "examples.keelson.dev/database": name };
      const password = randomBytes(24).toString("hex");
      const secret = await children.ensure({ ...kinds.secret, immutable: true, stringData: { password } });
      await children.apply({ ...kinds.service, spec: { selector: labels, ports: [{ port: 6379 }] } });

      const server = {
        name: "valkey",
        image,
        command: ["valkey-server", "--dir", "/data", "--appendonly", "yes", "--appendfsync", "always"],
        args: ["--requirepass", "$(VALKEYCLI_AUTH)", "--maxmemory", `${memoryMiB}mb`],
        env: [{ name: "VALKEYCLI_AUTH", valueFrom: { secretKeyRef: { name, key: "password" } } }],
        readinessProbe: { exec: { command: ["valkey-cli", "-e", "ping"] }, periodSeconds: 2 },
        resources: { requests: { memory: `${memoryMiB}Mi` } },
        securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } },
        volumeMounts: [{ name: "valkey", mountPath: "/data" }],
      };
      const user = { runAsNonRoot: true, runAsUser: 999, fsGroup: 999, seccompProfile: { type: "RuntimeDefault" } };
      const claim = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: `${storageGiB}Gi` } } };
      const { status } = await children.apply({
        ...kinds.statefulSet,
        spec: {
          replicas: 1,
          serviceName: name,
          podManagementPolicy: "Parallel", // Otherwise a pod that cannot start is not replaced when the spec is fixed.
          selector: { matchLabels: labels },
          template: {
            // If someone deletes the Secret, the server restarts with the next one's password.
            metadata: { labels, annotations: { "examples.keelson.dev/secret": secret.metadata.uid } },
            spec: { containers: [server], securityContext: user, automountServiceAccountToken: false },
          },
          volumeClaimTemplates: [{ metadata: { name: "valkey" }, spec: claim }],
        },
      });
      // The SDK adds Ready, which also waits for the rollout of the latest spec, and shows any error.
      setCondition("Available", Boolean(status?.readyReplicas));

      const endpoint = `${name}.${database.metadata.namespace}.svc:6379`;
      await client.apply({ ...listingOf(database), data: { endpoint } });
      setStatus({ endpoint });
    },
    finalizer: {
      name: "examples.keelson.dev/unlist",
      async cleanup(database) {
        await client.delete(refOf(listingOf(database)));
      },
    },
  });
});
