import { type Json, stringAt } from "../../api/json.ts";

/** The behaviour that differs between OpenShift's releases and those built from third-party charts. */
export type Policy = {
  /** An install goes level by level, and waits for readiness as an update does. */
  orderedInstall: boolean;
  /** A Job blocks everything after it, and not only its component and later run levels. */
  jobsAreBarriers: boolean;
  /** A custom resource is done only once its status says so. */
  awaitsCustomResources: boolean;
  /** An update to this release deletes what earlier releases wrote and this one lacks. */
  prunes: boolean;
  /** A rollback may cross minor and major versions, and deletes what was added. Otherwise upstream's rule applies. */
  allowsRollback: boolean;
  /** An update from a version in `previous` may skip minor versions, and change the major one. */
  allowsHops: boolean;
};

export const upstreamPolicy: Policy = {
  orderedInstall: false,
  jobsAreBarriers: true,
  awaitsCustomResources: false,
  prunes: false,
  allowsRollback: false,
  allowsHops: false,
};

const versionKey = "keelson.dev/policy";
const installKey = "keelson.dev/install";
const readinessKey = "keelson.dev/readiness";
const pruneKey = "keelson.dev/prune";

/** What `release build` adds to the `metadata` of `release-metadata`. */
export function policyMetadata(flatInstall: boolean, prunes: boolean): Record<string, string> {
  return {
    [versionKey]: "1",
    [installKey]: flatInstall ? "flat" : "ordered",
    [readinessKey]: "conditions",
    ...(prunes && { [pruneKey]: "true" }),
  };
}

/** A newer policy version is read as version 1, because the release may contain the Keelson that understands it. */
export function parsePolicy(metadata: Json | undefined): Policy {
  if (stringAt(metadata, versionKey) === undefined) return upstreamPolicy;
  return {
    orderedInstall: stringAt(metadata, installKey) !== "flat",
    jobsAreBarriers: false,
    awaitsCustomResources: stringAt(metadata, readinessKey) === "conditions",
    prunes: stringAt(metadata, pruneKey) === "true",
    allowsRollback: true,
    allowsHops: true,
  };
}
