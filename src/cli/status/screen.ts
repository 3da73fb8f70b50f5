import { stripVTControlCharacters } from "node:util";
import { createLogUpdate } from "log-update";
import type { Overview } from "../../explain/overview/overview.ts";
import { widthOf } from "../output.ts";
import { changedLines } from "./changes.ts";
import { statusText } from "./text.ts";

type Screen = (overview: Overview) => void;

/** Redraws in place on a terminal, and writes a line for each change anywhere else. */
export function screenOn(output: NodeJS.WriteStream, env = process.env): Screen {
  if (!canRedraw(output, env)) return logging(output);
  const draw = redrawing(output);
  return (overview) => {
    const whole = statusText(overview);
    draw(fitted(whole, output) === whole ? whole : fitted(statusText(overview, true), output));
  };
}

/** A terminal that was never given a size, as in many containers, has no rows to draw in. */
export function canRedraw(output: NodeJS.WriteStream, env = process.env): boolean {
  return output.isTTY && env["TERM"] !== "dumb" && output.rows > 0 && output.columns > 0;
}

/** Draws each frame over the one before. */
export function redrawing(output: NodeJS.WriteStream): (frame: string) => void {
  const draw = createLogUpdate(output, { showCursor: true });
  let shown = "";
  return (frame) => {
    if (frame === shown) return;
    shown = frame;
    // The library patches a frame wrongly when lines come or go, so each is drawn whole, in one write to avoid flicker.
    output.cork();
    draw.clear();
    draw(frame);
    output.uncork();
  };
}

/** The first lines, as many as fit. What scrolls off the top cannot be drawn again. */
export function fitted(text: string, { rows, columns }: { rows: number; columns: number }): string {
  let left = rows - 2;
  const fits = (line: string): boolean => {
    left -= Math.max(1, Math.ceil(widthOf(stripVTControlCharacters(line)) / columns));
    return left >= 0;
  };
  return text.split("\n").filter(fits).join("\n");
}

function logging(output: NodeJS.WriteStream): Screen {
  let before: Overview | undefined;
  return (overview) => {
    for (const line of changedLines(before, overview)) output.write(`${line}\n`);
    before = overview;
  };
}
