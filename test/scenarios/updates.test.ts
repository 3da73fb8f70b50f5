import { acceptanceScenarios } from "../operator/acceptance-scenarios.ts";
import { installScenarios } from "../operator/install-scenarios.ts";
import { offerScenarios } from "../operator/offer-scenarios.ts";
import { sourceScenarios } from "../operator/source-scenarios.ts";
import { usePlatform } from "../support/operator.ts";

// One API server serves them all.
const platform = usePlatform();
installScenarios(platform);
sourceScenarios(platform);
acceptanceScenarios(platform);
offerScenarios(platform);
