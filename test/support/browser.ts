import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import axe from "axe-core";
import { type Browser, chromium, type Page } from "playwright-core";
import { afterAll, beforeAll, onTestFinished } from "vitest";
import { keelsonPath } from "./cli.ts";

// For the functions that run in the page.
declare const document: any, getComputedStyle: any;

/** Chromium for the tests of a file. The function that it returns runs `keelson dashboard`, and opens its page. */
export function useDashboard() {
  let browser: Browser;
  beforeAll(async () => {
    const executablePath = process.env["PATH"]!.split(delimiter)
      .map((folder) => join(folder, "chromium"))
      .find(existsSync);
    if (!executablePath) throw new Error("chromium is not on the PATH: install it with apt-get install chromium");
    browser = await chromium.launch({ executablePath });
  });
  afterAll(() => browser?.close());

  return async (...args: string[]) => {
    const server = spawn(process.execPath, [keelsonPath, "dashboard", ...args]);
    onTestFinished(() => void server.kill("SIGKILL"));
    const url = String((await once(server.stdout, "data"))[0]).trim();
    const page = await browser.newPage({ hasTouch: true });
    onTestFinished(() => page.close());
    const [origins, errors] = [new Set<string>(), [] as string[]];
    page.on("request", (request) => origins.add(new URL(request.url()).origin));
    page.on("pageerror", ({ message }) => errors.push(message));
    page.on("console", (line) => line.type() === "error" && errors.push(line.text()));
    await page.goto(url);
    const card = (name: string) => () => page.getByRole("region", { name }).innerText();
    return { server, url, page, origins, errors, card };
  };
}

/** What axe-core finds against WCAG 2.1 AA, which includes the contrast of text. */
export async function accessibilityProblems(page: Page): Promise<string[]> {
  await page.evaluate(axe.source);
  const options = { runOnly: ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"], resultTypes: ["violations"] };
  const { violations } = await page.evaluate<axe.AxeResults>(`axe.run(${JSON.stringify(options)})`);
  return violations.flatMap(({ id, nodes }) => nodes.map(({ html, any }) => `${id}: ${html} ${any[0]?.message}`));
}

/** The elements that stick out of the window, cut their text off, or have a tooltip that says what nothing else does. */
export function hiddenText(page: Page): Promise<string[]> {
  return page.evaluate(() =>
    [...document.querySelectorAll("html, body *:not(option)")]
      .filter((element) => {
        const { overflowY } = getComputedStyle(element);
        const isOutside = element.getBoundingClientRect().right > document.documentElement.clientWidth + 1;
        const isTooWide = element.scrollWidth > element.clientWidth + 1 && element.textContent !== "";
        const isTooHigh = ["hidden", "clip"].includes(overflowY) && element.scrollHeight > element.clientHeight + 1;
        const isOnlyTooltip = element.title !== "" && !element.matches("a.square");
        return isOutside || (isTooWide && element.clientWidth > 0) || isTooHigh || isOnlyTooltip;
      })
      .map((element) => element.outerHTML.slice(0, 150)),
  );
}

/** WCAG's contrast ratio of two colours, each given as `rgb(r, g, b)`. */
export function contrast(...colours: [string, string]): number {
  const [a, b] = colours.map((colour) => {
    const [red, green, blue] = colour
      .match(/\d+/g)!
      .map((part) => Number(part) / 255)
      .map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4));
    return 0.2126 * red! + 0.7152 * green! + 0.0722 * blue! + 0.05;
  });
  return Math.max(a! / b!, b! / a!);
}
