// Opens each address that comes on stdin in Chromium, and prints when its parts were on the screen.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const [modules, executablePath] = process.argv.slice(2);
const { chromium } = createRequire(`${modules}/package.json`)("playwright-core");
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });

function noteTimes() {
  window.times = {};
  const look = () => {
    for (const [part, selector] of [["answer", ".answer .figure"], ["grid", ".grid > li"]]) {
      // A frame is drawn after its callbacks, so the time is taken in the task that follows.
      if (document.querySelector(selector)) setTimeout(() => (window.times[part] ??= performance.now()));
    }
    if (!window.times.grid) requestAnimationFrame(look);
  };
  requestAnimationFrame(look);
}

for await (const address of createInterface({ input: process.stdin })) {
  const page = await browser.newPage({ viewport: { width: 1366, height: 800 } });
  page.setDefaultTimeout(300_000);
  await page.addInitScript(noteTimes);
  await page.goto(address);
  await page.waitForFunction(() => window.times.grid, null, { polling: 100 });
  const found = await page.evaluate(() => {
    const [load] = performance.getEntriesByType("navigation");
    const leftOut = document.getElementById("left-out")?.innerText;
    return { ...window.times, reply: load.responseEnd, loaded: load.loadEventEnd, leftOut };
  });
  console.log(JSON.stringify(found));
  await page.close();
}
await browser.close();
