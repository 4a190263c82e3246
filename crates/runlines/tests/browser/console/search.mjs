import assert from "node:assert/strict";
import { audit } from "../support.mjs";
import { button, eventually, has, inConsole, say } from "./project.mjs";

await inConsole(async (project, page) => {
  const search = (text) => page.getByLabel("Search all chats").fill(text);
  const marked = () =>
    page.evaluate(() => {
      const [range] = CSS.highlights.get("found");
      const [{ top, bottom }, frame] = [range, document.querySelector(".talk-scroll")].map((part) => part.getBoundingClientRect());
      return top > frame.top && bottom < frame.bottom ? String(range) : "out of sight";
    });
  const filler = "and so on\n".repeat(60);
  for (const text of ["Echo it", `Parts\n${filler}a handlebar\n${filler}`]) {
    await say(page, text);
    await has(page, "#status", /^Enter sends/);
  }
  await button(page, "Rename").click();
  await page.getByLabel("Title").fill("Workshop");
  await page.keyboard.press("Enter");
  await has(page, "#title", /Workshop/);
  await page.getByRole("link", { name: "New chat" }).click();

  await search("kshop");
  await has(page, "#chats mark", /^kshop$/);
  await search("DLEBA");
  await has(page, "#chats", /^Workshop Agent: .*a handlebar.* You: .*a handlebar/);
  await page.locator("#chats .hit").last().click();
  await eventually(async () => assert.equal(await marked(), "dleba"));
  await has(page, "#talk .target", /^You Parts/);
  await audit(page, "console-search");

  await search("orbel");
  await page.locator("#chats .hit", { hasText: "Tool: a folded doorbell" }).click();
  await eventually(async () => assert.equal(await marked(), "orbel"));
  await search("unicycle");
  await has(page, "#chats", /^No title or message has these words\.$/);
});
