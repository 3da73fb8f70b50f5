// A user's program. It is compiled and run beside the installed package, with no other package's types at hand.
import { type Sandbox, startSandbox } from "keelson/sandbox";
import {
  checkClusterOperator,
  clusterOperatorCrd,
  connect,
  crdFor,
  kinds,
  operatorSpecSchema,
  operatorStatusSchema,
  type Setup,
  startOperator,
  stringAt,
} from "keelson/sdk";
import * as z from "zod";

const setup: Setup = (operator) => {
  const metadata = { namespace: operator.namespace, name: "greeting" };
  operator.controller({
    name: "Greeting",
    async sync() {
      await operator.client.apply({ ...kinds.configMap, metadata, data: { text: `hello from ${operator.version}` } });
    },
  });
};

const sandbox: Sandbox = await startSandbox();
const { kubeconfig } = sandbox;
// @ts-expect-error: types that had decayed to `any` would let this pass.
kubeconfig satisfies number;
// @ts-expect-error: the same for the SDK.
kinds.configMap satisfies number;

const client = await connect({ kubeconfig });
await client.apply(clusterOperatorCrd());
// The user's zod is another copy than the bundled one.
const spec = operatorSpecSchema.extend({ replicas: z.int().default(2) });
const crd = await client.apply(
  crdFor({ group: "example.com", kind: "Web", plural: "webs", spec, status: operatorStatusSchema }),
);
console.log(JSON.stringify(crd).includes('"replicas":{') ? "the CRD has replicas" : "the CRD lacks replicas");

const options = { name: "web", namespace: "default", version: "1.0.0", kubeconfig, availableAfterFirstPass: true };
const operator = await startOperator(options, setup);
const read = () => client.get({ ...kinds.clusterOperator, name: "web" });
while (checkClusterOperator(await read(), { version: "1.0.0" }).length > 0)
  await new Promise((resume) => setTimeout(resume, 50));
console.log(stringAt(await client.get({ ...kinds.configMap, namespace: "default", name: "greeting" }), "data", "text"));

await operator.stop();
client.close();
await sandbox.stop();
