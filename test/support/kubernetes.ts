/** The oldest supported Kubernetes lacks a few things that tests use. */
export const isKubernetes129 = /^v?1\.29\b/.test(process.env["KEELSON_KUBERNETES_VERSION"] ?? "");
