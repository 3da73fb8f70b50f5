import type { Diagnosis } from "../explain/diagnosis.ts";
import type { ObjectList } from "../explain/objects/object.ts";
import type { Overview } from "../explain/overview/overview.ts";

/** All that the page shows. The server and the page come from one build, so this is not a public format. */
export type View = { live: boolean; overview: Overview; diagnosis: Diagnosis; list: ObjectList };
