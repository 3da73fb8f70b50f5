import type { Diagnosis } from "../explain/diagnosis.ts";
import type { ObjectList } from "../explain/objects/object.ts";
import type { Overview } from "../explain/overview/overview.ts";
import type { FleetRow, FleetStatus } from "../fleet/row.ts";

/** All that the page shows. The server and the page come from one build, so this is not a public format. */
export type View = {
  live: boolean;
  overview: Overview;
  diagnosis: Diagnosis;
  list: ObjectList;
  /** The flags that make a command act on this cluster, quoted for a shell. */
  flags?: string;
  /** A command that the page's other commands need first: it writes the cluster's kubeconfig. */
  setup?: string;
};

/** `href` is the cluster's page. The page cannot work it out, since it gets names with control characters escaped. */
export type LinkedRow = FleetRow & { href: string };

/** All that a fleet's page shows. `pending` clusters have yet to be read for the first time. */
export type FleetView = {
  live: true;
  takenAt: string;
  pending: number;
  clusters: LinkedRow[];
  causes: FleetStatus["causes"];
  listError?: string;
};
