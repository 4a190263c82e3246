import assert from "node:assert/strict";
import { eventually, inProject, queries, shows } from "./project.mjs";

await inProject(async (project, page) => {
  project.suite({ queries: queries(2), run: { count: 60 } });
  project.agent = (said) => (said === "q1" ? "It’s fine: you get a **full refund**, as “Gold” members can't lose." : "No");
  const { run } = await project.run("run", 1);
  const PHRASES = ['"a full refund, as"', "“get a full refund”", `"it's fine"`, "can’t lose.", "refund, as “Gold” members"];

  await page.goto(project.url(`/runs/${run}`));
  const search = async (phrase) => {
    await page.getByRole("searchbox").fill(phrase);
    await page.keyboard.press("Enter");
    await page.waitForURL((address) => address.searchParams.get("q") === phrase);
  };
  await search('"refund full"');
  await shows(page, / 0 trials found/);
  for (const phrase of PHRASES) {
    await search(phrase);
    await shows(page, /1 to 50 of 60 trials found/);
  }
  await page.getByRole("link", { name: "Next" }).click();
  await shows(page, /51 to 60 of 60 trials found/);

  const listed = page.url();
  await page.locator(".hits a").first().click();
  await page.waitForURL(/trials\/000101/);
  await page.keyboard.press("ArrowRight");
  await page.waitForURL(/trials\/000103/);
  await page.keyboard.press("Escape");
  await page.waitForURL(/#cases$/);
  assert.deepEqual([...new URL(page.url()).searchParams], [...new URL(listed).searchParams], "Esc keeps the filter");

  await page.goto(await project.report());
  const cases = () => page.locator(".grid > li:visible .name > a").allInnerTexts();
  for (const phrase of PHRASES) {
    await page.getByRole("searchbox").fill(phrase);
    await page.keyboard.press("Escape");
    await eventually(async () => assert.deepEqual(await cases(), ["q1"], phrase));
  }
});
