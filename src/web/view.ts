import type { Diagnosis } from "../explain/finding.ts";
import type { Overview } from "../explain/overview.ts";

/** All that the page shows. It passes between one build's server and page, and is no public format. */
export type View = { live: boolean; overview: Overview; diagnosis: Diagnosis };
