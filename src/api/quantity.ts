import type { Json } from "./json.ts";

const decimal = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const binary = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/** The number that a quantity such as `10Gi` stands for, or NaN. */
export function parseQuantity(quantity: Json | undefined): number {
  if (typeof quantity !== "string") return typeof quantity === "number" ? quantity : NaN;
  const [, number, suffix = ""] = /^\s*([+-]?[\d.]+(?:[eE][+-]?\d+)?)([a-zA-Z]*)\s*$/.exec(quantity) ?? [];
  if (binary.includes(suffix)) return Number(number) * 1024 ** binary.indexOf(suffix);
  return decimal.includes(suffix) ? Number(number) * 1000 ** (decimal.indexOf(suffix) - 3) : NaN;
}
