/** On a Lease: how often its holder renews it, in seconds. A missed renewal shows long before the lease expires. */
export const renewalAnnotation = "keelson.dev/renewal-seconds";

/** On a Lease: the name of a lock that its holder keeps for as long as it lives. */
export const lockAnnotation = "keelson.dev/holder-lock";
