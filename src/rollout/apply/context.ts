import type { ObjectRef } from "../../api/object.ts";
import type { DriftRecord } from "../../api/rollout-report.ts";
import type { Settings } from "../../desired/settings.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { Logger } from "../../kube/log.ts";
import type { DriftDetector } from "../drift-detector.ts";
import type { Observer } from "../observer.ts";
import type { Records } from "../state/records.ts";
import type { SuspensionGuard } from "../suspension-guard.ts";
import type { FindManifest } from "./fields/replacement.ts";

/** What a rollout's requests work with. Every response must go to `observer.record`. */
export type ActionContext = {
  client: KubeClient;
  observer: Observer;
  detector: DriftDetector;
  records: Records;
  /** The operator's namespace. */
  namespace: string;
  log: Logger;
  settings: () => Settings;
  suspensions: SuspensionGuard;
  /** Resolves once the records are stored in ReleaseState. */
  save: () => Promise<void>;
  /** Records at once that the point of no return with this ID is passed, and resolves once that is stored. */
  passPoint: (image: string, id: string) => Promise<void>;
  /** Adds exemptions to ReleaseState. */
  exempt: (ref: ObjectRef, fields: string[]) => Promise<void>;
  findEarlier: FindManifest;
  /** Whether more than repairs may be written now. */
  mayAdvance: () => boolean;
  onRepair: (record: DriftRecord) => void;
};
