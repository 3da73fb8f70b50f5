import { expect, test } from "vitest";
import { risksToShow } from "../../../src/updates/accepted-risks.ts";

const noChannel = 'Precondition "ClusterVersionRecommendedUpdate" failed because of "NoChannel": no channel is set.';
const slow = 'Precondition "ClusterVersionRecommendedUpdate" failed because of "SlowDisks": it is slow.';

test.each([
  [undefined, undefined],
  [noChannel, undefined],
  [`Forced: not signed\n${noChannel}\n${slow}`, "Forced: not signed\nSlowDisks: it is slow."],
  ["Waived DataLoss: a claim", "Waived DataLoss: a claim"],
])("the recorded risks %j are shown as %j", (recorded, shown) => {
  expect(risksToShow(recorded)).toBe(shown);
});
