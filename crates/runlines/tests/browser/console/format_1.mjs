import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { button, has, inConsole, say } from "./project.mjs";

const copy = (project) => cpSync(new URL("chats-1.db", import.meta.url), project.path(".runlines/chats.db"));

await inConsole(async (project, page, model) => {
  await page.getByRole("link", { name: "Stock" }).click();
  const turns = [
    "Instructions",
    "You Hello Agent Heard: Hello",
    "You Plan the count workflow_execute ok Agent Done\\.",
    "You Save a note fs_write note\\.txt refused Agent Done\\.",
    "You Any news\\? No answer to this message was stored\\. Retry",
  ];
  await has(page, "#talk", new RegExp(`^${turns.join(" ")}$`));
  await has(page, "#plans", /^Count the stock completed 3 of 3 completed/);
  await button(page, "Retry").click();
  await has(page, "#talk", /You Any news\? Agent Heard: Any news\?$/);
  assert.equal(model.requests.at(-1).length, 12);

  await page.getByRole("link", { name: "Killed" }).click();
  await has(page, "#talk", /^Instructions You Team up spawn_subagents cut off No answer/);
  await say(page, "Well?");
  await has(page, "#talk", /^Instructions You Team up spawn_subagents cut off No answer .* Heard: Well\?$/);
}, copy);
