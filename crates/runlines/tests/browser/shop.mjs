import assert from "node:assert/strict";
import { audit, inBrowser } from "./support.mjs";

const { URL: address, FILE, RUN, MARKUP } = process.env;

await inBrowser(async (page) => {
  const look = async (name) => {
    assert.ok((await page.locator("main").innerText()).includes(MARKUP), `${name} lacks the text`);
    assert.equal(await page.locator('img, [onerror], [href^="javascript"]').count(), 0, name);
    await audit(page, name);
  };
  const listed = () => page.locator(".grid > li:visible .name > a").allInnerTexts();

  await page.goto(FILE);
  await look("file");
  await page.getByRole("link", { name: "Flaky 1" }).click();
  assert.deepEqual(await listed(), ["calm/refund"]);
  await page.getByRole("link", { name: "All 3" }).click();
  await page.keyboard.press("/");
  await page.keyboard.type('harder "sorry, no"');
  assert.deepEqual(await listed(), ["calm/refund", "calm/price"]);

  await page.getByRole("link", { name: "Trial 000004" }).click();
  await page.keyboard.press("j");
  assert.equal(await page.locator("mark:target").innerText(), "I **refunded $89");
  await page.keyboard.press("e");
  await page.locator("#trial-000004-m2 > summary").click();
  await page.locator("#trial-000004-m2").getByText("Found it.").waitFor();
  await look("file-trial");
  await page.keyboard.press("c");
  await page.getByText("They part at turn 2").waitFor();
  await look("file-pair");

  await page.goto(address);
  await page.getByText("over 2 runs").waitFor();
  await look("runs");
  await page.getByRole("main").getByRole("link", { name: "Compare" }).click();
  await page.getByText("Cases whose rates differ").waitFor();
  await look("compare");
  await page.goto(new URL(`/runs/${RUN}?q=onerror`, address).href);
  await look("search");
});

await inBrowser(
  async (page) => {
    await page.goto(FILE);
    await page.getByRole("link", { name: "Trial 000004" }).click();
    assert.match(await page.locator("main").innerText(), /^Report.*refunded \$89\*\* to you/s);
  },
  { javaScriptEnabled: false },
);
