import assert from "node:assert/strict";
import { audit } from "../support.mjs";
import { box, button, eventually, has, inConsole, say, tabAt } from "./project.mjs";

await inConsole(async (project, page, model) => {
  const holds = (text) => eventually(async () => assert.equal(await box(page).inputValue(), text));
  const go = (name) => page.getByRole("link", { name }).click();
  await say(page, "Bells");
  await has(page, "#talk", /Heard: Bells/);
  await box(page).fill("Half a thought");
  await go("New chat");
  await holds("");
  await box(page).fill("Another");
  await go("Bells");
  await holds("Half a thought");

  const other = await tabAt(page, page.url());
  await button(other, "Rename").click();
  await other.getByLabel("Title").fill("Horns");
  await other.keyboard.press("Enter");
  for (const place of ["#title", "#chats"]) await has(page, place, /^Horns/);

  // A turn of the terminal shows as it goes, and is not this page's to stop.
  const terminal = project.spawn("ask Story --resume latest");
  await has(page, "#talk", /Once upon a time$/);
  await has(page, "#status", /another runlines process/);
  assert.ok(await button(page, "Stop").isHidden());
  await terminal.stop("SIGKILL");
  await has(page, "#talk", /Interrupted/);

  // The chat goes while the message is on its way.
  await page.route("**/console/order", async (route) => {
    await button(other, "Delete").click();
    await other.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
    await has(other, "#chats", /No chats yet/);
    await route.continue();
  }, { times: 1 });
  await button(page, "Send").click();
  await has(page, "#complaint", /^Not sent\. There is no chat/);
  await has(page, "#talk", /^This chat was deleted/);
  await has(page, "#chats", /No chats yet/);
  await audit(page, "console-deleted");
  await page.reload();
  await holds("Half a thought");
  await page.locator("#send:enabled").click();
  await has(page, "#talk", /^You Half a thought Agent Heard: Half a thought$/);
  await has(other, "#chats", /^Half a thought/);
  assert.equal(model.requests.at(-1).length, 1);
  await go("New chat");
  await holds("Another");
});
