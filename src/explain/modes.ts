import type { Mode } from "../api/rollout-report.ts";

export type ModeTraits = { isInstalling: boolean; isUpdating: boolean; isRollingOut: boolean };

/** What a mode means for a diagnosis or a view. Look it up here, and compare no mode by name. */
export const modeTraits: Record<Mode, ModeTraits> = {
  Installing: { isInstalling: true, isUpdating: false, isRollingOut: true },
  Updating: { isInstalling: false, isUpdating: true, isRollingOut: true },
  Reconciling: { isInstalling: false, isUpdating: false, isRollingOut: false },
};

/** `headline` precedes the version. */
type ModeText = { noun: string; headline: (from: string | undefined) => string };

export const modeText: Record<Mode, ModeText> = {
  Installing: { noun: "install", headline: () => "Installing" },
  Updating: { noun: "update", headline: (from) => `Updating${from ? ` from ${from}` : ""} to` },
  Reconciling: { noun: "update", headline: () => "At" },
};
