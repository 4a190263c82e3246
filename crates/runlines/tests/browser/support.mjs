// Real Chromium for the tests of pages. `support::browser::browse` runs the scripts beside this one.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";

const require = createRequire(path.join(process.env.RUNLINES_TEST_NODE_DIR, "package.json"));
const { chromium } = require("playwright-core");
const axe = require("axe-core");

const LAPTOP = { width: 1366, height: 800 };
const PHONE = { width: 390, height: 844 };

/** Runs `visit` on a new page. A script error, a dialog, a blocked load or an outside request fails it. */
export async function inBrowser(visit, options = {}) {
  const executablePath = process.env.PATH.split(path.delimiter).map((dir) => path.join(dir, "chromium")).find(existsSync);
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  try {
    const page = await (await browser.newContext({ viewport: LAPTOP, ...options })).newPage();
    page.context().setDefaultTimeout(60_000);
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("dialog", (dialog) => (faults.push(`a dialog: ${dialog.message()}`), dialog.dismiss()));
    page.on("console", (line) => line.text().includes("Content Security Policy") && faults.push(line.text()));
    page.on("request", (request) => /^(file:|data:|http:\/\/127\.0\.0\.1:)/.test(request.url()) || faults.push(request.url()));
    await visit(page).finally(() => assert.deepEqual(faults, []));
  } finally {
    await browser.close();
  }
}

/** Fails on a serious finding of axe-core, or a page wider than its window. */
export async function audit(page, name) {
  const shots = process.env.RUNLINES_TEST_SHOTS;
  const looks = [["dark", PHONE], ...(shots ? [["light", PHONE], ["dark", LAPTOP]] : []), ["light", LAPTOP]];
  if (!(await page.evaluate("!!window.axe"))) await page.evaluate(axe.source);
  for (const [colorScheme, size] of looks) {
    const look = `${name}-${colorScheme}-${size.width}`;
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize(size);
    if (shots) await page.screenshot({ path: path.join(shots, `${look}.png`), fullPage: true });
    const found = await page.evaluate(async () => {
      const { violations } = await window.axe.run({ resultTypes: ["violations"], preload: false });
      const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
      const lines = serious.map(({ id, nodes: [first] }) => `${id}: ${first.html.slice(0, 200)} ${first.failureSummary}`);
      const { scrollWidth, clientWidth } = document.documentElement;
      return scrollWidth > clientWidth ? [...lines, `it is ${scrollWidth} pixels wide`] : lines;
    });
    assert.deepEqual(found, [], `${look}: ${found.join("\n")}`);
  }
}
