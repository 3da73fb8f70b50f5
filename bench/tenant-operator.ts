import { kinds, runOperator } from "keelson/sdk";
import { credentialsOf, settingsOf, Tenant } from "./tenant.ts";

await runOperator({ name: "tenants", namespace: "default", availableAfterFirstPass: true }, (operator) => {
  operator.reconciler({
    name: "Tenant",
    for: operator.watch(Tenant),
    ownsStatus: process.env["OWNS_STATUS"] === "true",
    owns: [kinds.configMap, kinds.secret],
    async reconcile(tenant, { children }) {
      await children.ensure(credentialsOf(tenant));
      await children.apply(settingsOf(tenant));
    },
  });
});
