// The parts that the schemas of the custom resources share.
import * as z from "zod";

export const text = z.string().optional();
export const time = z.string().meta({ format: "date-time" });
export const count = z.number().meta({ type: "integer" });
export const objectRefSchema = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  namespace: text,
  name: z.string(),
});
