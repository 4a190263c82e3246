import assert from "node:assert/strict";
import { audit, inBrowser } from "./support.mjs";

await inBrowser(async (page) => {
  const press = async (key, address) => {
    await page.keyboard.press(key);
    if (address) await page.waitForURL(address);
  };
  await page.goto(process.env.URL);
  await page.getByText("42%").waitFor();
  await press("j");
  await press("Enter", /\/runs\//);
  await page.locator(".grid").waitFor();
  assert.match(await page.locator(".answer").innerText(), /26 of 50 cases failed.*42%\s+95% interval 31% to 53%/s);
  assert.match(await page.getByRole("img", { name: "pass^k" }).getAttribute("aria-label"), /42%, 27%, 22%, 20%/);

  await page.getByRole("link", { name: "Flaky 26" }).focus();
  await press("Enter", /show=flaky/);
  assert.equal(await page.locator(".grid > li").count(), 26);
  await audit(page, "tau-flaky");

  await press("j");
  await press("Enter", /trials\/000002\?show=flaky$/);
  await press("c", /000052\/beside\/000002\?/);
  assert.deepEqual(await page.locator(".both h2 .badge").allInnerTexts(), ["✓ Passed", "✕ Failed"]);
  await page.getByText("They part at turn 1").waitFor();

  await page.goto(page.url().replace(/trials.*/, "label/000002"));
  await page.locator("[data-ballot=open]").waitFor();
  assert.doesNotMatch(await page.locator("main").innerText(), /Failed|recorded as/);
  await press("f", /after=0*2$/);
  await page.getByText("1 of 200 labelled").waitFor();
  await page.locator("[data-ballot=open]").waitFor();
  await audit(page, "tau-label");
});
