import assert from "node:assert/strict";
import { audit } from "../support.mjs";
import { inProject, queries } from "./project.mjs";

const columns = Array.from({ length: 9 }, (_, n) => `heading${n}`);
const SAID = String.raw`2*3*4 = 24, in __init__.py at C:\Users\.config\_new

1. one
3. three
5. five

| ${columns.join(" | ")} |
|${"---|".repeat(9)}
| ${columns.join(" | ")} | extra cell |`;

await inProject(async (project, page) => {
  project.suite({ queries: queries(1, () => ({ correctness: { not_in_answer: ["three"] } })) });
  project.agent = () => SAID;
  const { run } = await project.run("run", 1);
  const bubble = page.locator(".bubble.agent");
  for (const address of [project.url(`/runs/${run}/trials/000001`), `${await project.report()}#trial-000001`]) {
    await page.goto(address);
    assert.equal(await bubble.innerText(), SAID);
    await page.keyboard.press("m");
    await page.reload();
    assert.match(await bubble.innerText(), /^234 = 24, in init\.py/);
    assert.equal(await page.getByRole("button", { name: "Render Markdown" }).getAttribute("aria-pressed"), "true");
    await audit(page, "markdown");
    await page.setViewportSize({ width: 390, height: 844 });
    assert.ok(await bubble.locator("table").evaluate((table) => table.scrollWidth > 2 * table.clientWidth), "a wide table scrolls");
    await page.getByRole("link", { name: "Show where" }).click();
    assert.equal(await bubble.innerText(), SAID, "evidence is shown as it was said");
  }
});
