import assert from "node:assert/strict";
import { audit } from "../support.mjs";
import { button, has, inConsole, say, stays } from "./project.mjs";

const RUNNING = /^Count the stock running 1 of 3 completed Count the bikes \S+ completed Sum them up \S+ running/;
const CANCELLED = /^Count the stock cancelled 1 of 3 completed Count the bikes \S+ completed Sum them up \S+ cancelled .*? Tell the owner \S+ skipped/;

await inConsole(async (project, page) => {
  const endings = {
    stop: () => button(page, "Stop").click(),
    async interrupt() {
      await project.server.stop("SIGINT");
      await has(page, "#plans", CANCELLED);
      await project.restart();
    },
    async kill() {
      await project.server.stop("SIGKILL");
      await has(page, "#trouble", /Not updating/);
      assert.doesNotMatch(await page.locator("main").innerText(), /running|Working/);
      await audit(page, "console-offline");
      await project.restart();
    },
  };
  for (const end of Object.values(endings)) {
    await say(page, "Plan the count");
    await has(page, "#plans", RUNNING);
    await end();
    await stays(page, "#plans", CANCELLED);
    assert.doesNotMatch(await page.locator("main").innerText(), /running|Working/);
  }

  await say(page, "Team up");
  const team = (slow) => new RegExp(`Subagent quick ok echo ok Subagent broken error .*the quota is used up.* Subagent slow ${slow}`);
  await stays(page, "#activity", team("running"));
  await has(page, "#talk", team("running"));
  assert.equal(await page.locator("#plans .plan > .line .badge", { hasText: "cancelled" }).count(), 3);
  await audit(page, "console-subagents");
  await button(page, "Stop").click();
  await stays(page, "#activity", team("cancelled"));
});
