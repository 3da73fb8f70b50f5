import { expect, test } from "vitest";
import { rejectionText } from "../../../../src/cli/update/text.ts";

test.each([
  [{ rejected: "InvalidVersion", version: "" }, "takes a version"],
  [{ rejected: "UnknownVersion", version: "1.5.0" }, "use --to-image"],
  [{ rejected: "NotRecommended", version: "1.0.2", risks: ["A", "B"] }, "add --accept-risk A --accept-risk B"],
  [{ rejected: "NotRecommended", version: "1.0.2", risks: [] }, "add --allow-not-recommended"],
  [{ rejected: "VersionMismatch", version: "1.1.0", listed: "1.0.1" }, "is version 1.0.1, not 1.1.0"],
  [{ rejected: "ImageNeedsTag" }, "needs a tag or a digest"],
  [{ rejected: "TargetRequired" }, "need --to"],
  [{ rejected: "UnknownCheck", check: "GiantHop" }, '"GiantHop" is no check'],
])("%j is explained", (rejection, text) => {
  expect(rejectionText(rejection)).toContain(text);
});
