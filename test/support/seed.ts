import fc from "fast-check";

// The same commit gets the same verdict. KEELSON_SEED tries other inputs.
fc.configureGlobal({ seed: Number(process.env["KEELSON_SEED"] ?? 1) });
