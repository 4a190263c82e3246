import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { audit, inBrowser } from "./support.mjs";

const open = (gate) => writeFileSync(`${process.env.GATES}/${gate}`, "");

await inBrowser(async (page) => {
  await page.goto(process.env.URL);
  await page.getByText("No runs yet").waitFor();
  open("start");
  await page.getByRole("link", { name: "talks" }).click();
  await page.getByText("1 of 2 trials done").waitFor();
  await audit(page, "live");

  const [talk] = await Promise.all([
    page.context().waitForEvent("page"),
    page.getByRole("link", { name: "Trial 000002: Unfinished" }).click({ button: "middle" }),
  ]);
  await talk.getByText("Still going").waitFor();
  await page.getByRole("searchbox").fill("half typed");
  open("go");

  await page.getByText("Every trial passed").waitFor();
  assert.equal(await page.locator(".grid .mark.pass").count(), 2);
  assert.equal(await page.locator("input:focus").inputValue(), "half typed");
  await talk.getByText("Ended: the turn limit was reached").waitFor();
  assert.equal(await talk.locator(".turn").count(), 3);
});
