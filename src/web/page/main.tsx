import { render } from "preact";
import type { View } from "../view.ts";
import { App } from "./app.tsx";

const refreshMs = 500;
let view: View | undefined;

async function refresh(): Promise<void> {
  let problem: string | undefined;
  try {
    const response = await fetch("view.json");
    // oxlint-disable-next-line typescript/no-unsafe-assignment -- the server is of the same build
    if (response.ok) view = await response.json();
    else problem = await response.text();
  } catch {
    problem = '"keelson dashboard" does not answer. This is what it last said.';
  }
  if (view?.live !== false) setTimeout(() => void refresh(), refreshMs);
  render(<App view={view} problem={problem} />, document.body);
}

void refresh();
