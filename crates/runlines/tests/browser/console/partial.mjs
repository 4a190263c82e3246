import assert from "node:assert/strict";
import { audit } from "../support.mjs";
import { button, has, inConsole, say, stays } from "./project.mjs";

await inConsole(async (project, page, model) => {
  const goesOnFrom = async (text) => {
    await say(page, "continue");
    await has(page, "#talk", /Heard: continue$/);
    const { role, content } = model.requests.at(-1).at(-2);
    assert.deepEqual([role, content], ["assistant", text]);
  };
  await say(page, "Story please");
  await stays(page, "#talk", /Agent Once upon a time$/);
  await button(page, "Stop").click();
  await stays(page, "#talk", /Once upon a time The reply was stopped before its end\.$/);
  await goesOnFrom("Once upon a time");

  await say(page, "Long list");
  await stays(page, "#talk", /First, second The reply was cut off at the token limit\.$/);
  await audit(page, "console-partial");
  await goesOnFrom("First, second");

  await say(page, "Story again");
  await has(page, "#talk", /Once upon a time$/);
  await project.restart();
  await stays(page, "#talk", /Once upon a time The reply broke off here\. Interrupted: .* Retry$/);
  await goesOnFrom("Once upon a time");
  assert.equal(await button(page, "Retry").count(), 0);
  assert.equal(await page.locator("#talk .cut").count(), 3);
  assert.match((await project.run("chats show")).stdout, /First, second\n  \(the reply was cut off at the token limit\)/);

  await say(page, "2*3*4 is in __init__.py");
  await has(page, "#talk", /Heard: 2\*3\*4 is in __init__\.py$/);
  await button(page, "Render Markdown").click();
  await stays(page, "#talk", /^You Story please .* Heard: 234 is in init\.py$/);
});
