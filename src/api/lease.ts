/** On a Lease: how often its holder renews it, in seconds. A missed renewal shows long before the lease expires. */
export const renewalAnnotation = "keelson.dev/renewal-seconds";
