import { expect, test } from "vitest";
import { nearestKind } from "../../../src/kube/nearest-kind.ts";

const served = [
  ["v1", "Secret", "secrets"],
  ["v1", "Pod", "pods"],
  ["v1", "Event", "events"],
  ["apps/v1", "Deployment", "deployments"],
  ["events.k8s.io/v1", "Event", "events"],
  ["networking.k8s.io/v1", "NetworkPolicy", "networkpolicies"],
  ["example.com/v1", "Database", "databases"],
  ["example.org/v1", "Database", "databases"],
].map(([apiVersion, kind, plural]) => ({ apiVersion, kind, plural }));

test.each([
  ["a misspelt kind", "v1 Secert", "v1 Secret"],
  ["the wrong case", "v1 POD", "v1 Pod"],
  ["a plural", "networking.k8s.io/v1 networkpolicies", "networking.k8s.io/v1 NetworkPolicy"],
  ["the wrong version", "events.k8s.io/v1beta1 Event", "events.k8s.io/v1 Event"],
  ["a missing group", "v1 Deployment", "apps/v1 Deployment"],
  ["a missing version", "apps Deployment", "apps/v1 Deployment"],
  ["a misspelt group", "exmple.org/v1 Database", "example.org/v1 Database"],
  ["a misspelt kind in the wrong group", "extensions/v1beta1 Deploymnet", "apps/v1 Deployment"],
  ["an unrelated kind", "example.com/v1 Backup", "none"],
  ["a short kind like another group's", "example.com/v1 Pot", "none"],
])("the nearest kind to %s", (_title, typed, expected) => {
  const [apiVersion, kind] = typed.split(" ");
  const nearest = nearestKind({ apiVersion, kind }, served);
  expect(nearest ? `${nearest.apiVersion} ${nearest.kind}` : "none").toBe(expected);
});
