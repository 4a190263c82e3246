import assert from "node:assert/strict";
import { audit } from "../support.mjs";
import { button, has, inConsole, say, stays } from "./project.mjs";

await inConsole(async (project, page, model) => {
  await say(page, "Hang on");
  await has(page, "#chats", /Hang on .* running/);
  const chat = page.url();
  (await model.take()).fail(503, "too busy");
  await stays(page, "#talk", /^You Hang on Attempt 1 failed\..*too busy;[^;]*$/);
  (await model.take()).fail(503, "still busy");
  await has(page, "#talk", /^You Hang on Attempt 2 failed\.[^]*still busy;[^;]*$/);
  assert.equal(await page.locator("#talk .notice").count(), 1);

  await page.getByRole("link", { name: "New chat" }).click();
  (await model.take()).fail(400, "the quota is used up");
  await has(page, "#chats", /Hang on .* error/);
  await project.restart();
  await page.goto(chat);
  await has(page, "#talk", /^You Hang on Error: .*the quota is used up.* Retry$/);

  await button(page, "Retry").dblclick();
  (await model.take()).say({ content: "Here I am." }, "stop");
  await stays(page, "#talk", /^You Hang on Agent Here I am\.$/);
  assert.deepEqual(model.requests.map((messages) => messages.length), [1, 1, 1, 1]);

  await say(page, "Break off");
  await stays(page, "#talk", /Agent Half a The reply broke off here\. Error: .*overloaded.* Retry$/);
  await audit(page, "console-failure");
  model.isDown = true;
  await button(page, "Retry").click();
  await has(page, "#talk", /You Break off Error: .*quota.* Retry$/);
  assert.equal(model.requests.at(-1).at(-1).content, "Break off");
});
