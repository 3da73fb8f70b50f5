const minor = Number(process.env["KEELSON_KUBERNETES_VERSION"]?.split(".")[1] ?? Infinity);

/** The oldest supported Kubernetes lacks a few things that tests use. */
export const isKubernetes129 = minor === 29;

/** What the Job controller writes when a Job has succeeded. Each version's API server refuses the other form. */
export const jobSucceeded = [...(minor > 30 ? ["SuccessCriteriaMet"] : []), "Complete"].map((type) => ({
  type,
  status: "True",
}));
