// Runs the greeter as a static pod on every control plane node, and rolls out each change to the ConfigMap greeter-config.
// A change to the ConfigMap greeter-notice reaches the running servers, as a renewed certificate would.
import { fileURLToPath } from "node:url";
import { type JsonObject, manageStaticPod, parseWith, runStaticPodOperator, type StaticPodContext } from "keelson/sdk";
import { specSchema } from "./api.ts";

function pod({ config, revisionDir, certDir }: StaticPodContext): JsonObject {
  const { port } = parseWith(specSchema, config["spec"], "spec");
  const container = {
    name: "greeter",
    image: process.env["OPERATOR_IMAGE"],
    command: ["node", fileURLToPath(new URL("greeter.js", import.meta.url)), "/etc/greeter", "/etc/greeter-live"],
    env: [
      { name: "HOST_IP", valueFrom: { fieldRef: { fieldPath: "status.hostIP" } } },
      { name: "PORT", value: String(port) },
    ],
    readinessProbe: { httpGet: { path: "/", port }, periodSeconds: 1, timeoutSeconds: 3 },
    // Only root may read the files of a revision.
    securityContext: { runAsUser: 0, capabilities: { drop: ["ALL"] } },
    volumeMounts: [
      { name: "revision", mountPath: "/etc/greeter", readOnly: true },
      { name: "live", mountPath: "/etc/greeter-live", readOnly: true },
    ],
  };
  const volumes = [
    { name: "revision", hostPath: { path: revisionDir } },
    { name: "live", hostPath: { path: certDir } },
  ];
  return { spec: { hostNetwork: true, terminationGracePeriodSeconds: 5, containers: [container], volumes } };
}

const namespace = "example-greeter";
const config = { apiVersion: "examples.keelson.dev/v1", kind: "Greeter" };
const relatedObjects = [{ group: "", resource: "namespaces", name: namespace }];

await runStaticPodOperator(
  { name: "greeter", namespace: `${namespace}-operator`, config, relatedObjects },
  (operator) => {
    operator.status.set("GreeterUpgradeable", true);
    manageStaticPod(operator, {
      name: "greeter",
      namespace,
      pod,
      configMaps: ["greeter-config"],
      certs: { configMaps: [{ name: "greeter-notice", optional: true }] },
      fallback: { timeoutMs: 45_000 },
    });
  },
);
