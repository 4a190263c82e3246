import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";

import { audit, inBrowser } from "./support.mjs";

const { URL: url, NOTE: note, MARKUP: markup } = process.env;

await inBrowser(async (page) => {
  const button = (name) => page.getByRole("button", { name, exact: true });
  const seen = (place, text) => page.locator(place).getByText(text).first().waitFor();
  const say = async (text) => {
    await page.locator("#send:enabled").waitFor();
    await page.getByLabel("Message", { exact: true }).fill(text);
    await page.keyboard.press("Enter");
    await page.waitForFunction(() => !document.getElementById("message").value);
  };
  const isOnlyText = async () => assert.equal(await page.locator("main img, main script").count(), 0);

  await page.goto(url.replace("/?", "/console?"));
  assert.ok(!page.url().includes("token"));
  await seen("#chats", "No chats yet.");
  await audit(page, "console-empty");

  await button("Render Markdown").click();
  await say("Plan the stock count");
  await seen("#talk strong", "14 bikes");
  assert.equal(await page.locator("#plans .badge", { hasText: "completed" }).count(), 3);

  await say("Save a note");
  await button("Refuse").click();
  await seen("#talk", "I did not save it.");
  assert.ok(!existsSync(note));

  // The question outlives the page, and is answered by keyboard.
  await say("Save a note");
  await seen("#approval", "note.txt");
  await page.reload();
  await seen("#approval", "Order 3 saddles.\\u{202e}");
  await audit(page, "console-approval");
  assert.ok(!existsSync(note));
  await page.getByLabel("Message", { exact: true }).focus();
  for (let step = 0; step < 3; step++) await page.keyboard.press("Shift+Tab");
  await page.keyboard.press("Enter");
  await seen("#talk", "Saved.");
  assert.match(readFileSync(note, "utf8"), /^Order 3 saddles/);
  assert.ok(await page.locator("#approval").isHidden());

  await page.getByLabel("Python file").fill("shop.py");
  await button("Load").click();
  await seen("#plugins", "shop.py: price");
  await page.locator("#talk summary").last().click();
  await audit(page, "console-done");
  await button("Unload shop").click();
  await seen("#plugin-news", "Unloaded shop.");

  await page.getByRole("link", { name: "New chat" }).click();
  await page.waitForURL("**/console");
  await say(markup);
  for (const place of ["#title", "#chats", "#talk .user", "#talk .prose", "#activity"]) {
    await seen(place, markup);
  }
  await page.getByLabel("Search all chats").fill("onerror");
  await seen("#chats mark", "onerror");
  await isOnlyText();
  await page.getByLabel("Search all chats").fill("");

  await say("Wait");
  await button("Stop").click();
  await seen("#talk", "Stopped.");

  await button("Rename").click();
  await page.getByLabel("Title").fill("Odd words");
  await page.keyboard.press("Enter");
  await seen("#chats", "Odd words");
  await button("Delete").click();
  await page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
  await page.waitForURL("**/console");
  await seen("#chats", "Plan the stock count");
  assert.equal(await page.locator("#chats a").count(), 1);
});
