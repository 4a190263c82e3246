import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { audit } from "../support.mjs";
import { button, has, inConsole, say, stays, tabAt } from "./project.mjs";

await inConsole(async (project, page) => {
  const isWritten = () => existsSync(project.path(".workspace/note.txt"));
  const other = await tabAt(page, page.url());
  await say(page, "Save a note");
  await has(page, "#approval", /^The agent asks to run fs_write path note\.txt content Order/);
  await button(page, "Refuse").click();
  await has(page, "#talk", /fs_write note\.txt refused Agent Done\.$/);

  await say(page, "Delegate it");
  await stays(page, "#approval", /^The subagent “clerk” asks to run fs_write path note\.txt .* It waits until you answer\.$/);
  await has(page, "#activity", /^spawn_subagents waiting Subagent clerk waiting fs_write waiting/);
  await has(page, "#status", /^Waiting/);
  assert.doesNotMatch(await page.locator("main").innerText(), /running|Working/);
  await audit(page, "console-waiting");

  await has(other, "#chats", /Save a note .* waiting$/);
  assert.match(await other.title(), /^\(Waiting\)/);
  assert.ok(!isWritten());
  await other.getByRole("link", { name: "Save a note" }).click();
  await button(other, "Allow once").click();
  await has(page, "#activity", /^spawn_subagents ok Subagent clerk ok fs_write ok/);
  assert.ok(isWritten() && (await page.locator("#approval").isHidden()));
});
