import { kinds, runOperator } from "keelson/sdk";

await runOperator({ name: "web", namespace: "web" }, (operator) => {
  const metadata = { name: "web", namespace: "web", labels: { app: "web" } };
  const image = process.env["OPERAND_IMAGE"];
  const web = operator.operand("web");

  operator.controller({
    name: "Web",
    watches: [operator.watch({ ...kinds.deployment, namespace: "web", name: "web" })],
    async sync() {
      if (!image) throw new Error("OPERAND_IMAGE is not set");
      const deployment = await operator.client.apply({
        ...kinds.deployment,
        metadata,
        spec: {
          replicas: 2,
          selector: { matchLabels: metadata.labels },
          template: { metadata: { labels: metadata.labels }, spec: { containers: [{ name: "web", image }] } },
        },
      });
      web.track(deployment);
    },
  });
});
