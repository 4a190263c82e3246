import assert from "node:assert/strict";
import { audit } from "../support.mjs";
import { inProject, queries, shows, words } from "./project.mjs";

const SAID = "<b>no</b> 2*3*4";

await inProject(async (project, page) => {
  const costing = (model, input) => ({ model, price: { input, output: 0 } });
  const variants = { today: costing("today", 40), cheap: costing("cheap", 10), tiny: costing("tiny", 2) };
  project.suite({ target: { model: "today", base_url: project.agentUrl }, variants, queries: queries(12) });
  project.agent = (_, { model, messages }) => {
    const content = model === "tiny" && messages.at(-1).content > "q2" ? SAID : "fine";
    const choice = { message: { role: "assistant", content }, finish_reason: "stop" };
    return { choices: [choice], usage: { prompt_tokens: 1000, completion_tokens: 1 } };
  };
  const { run } = await project.run("run --variants all -n 8", 1);

  for (const address of [await project.report(), project.url(`/runs/${run}`)]) {
    await page.goto(address);
    await shows(page, /Choose cheap: it is the cheapest that is shown to be within 5 points of the best/);
    const rows = await Promise.all((await page.locator(".variants tbody tr").all()).map(words));
    assert.match(rows[0], /today 100%.*\$0.04.* 96/);
    assert.match(rows[1], /cheap 100%.*\$0.01.* 96.*no change shown/);
    assert.match(rows[2], /tiny 42%.*\$0.002.*worse/);
    const left = async (n) => (await page.locator(".variants circle").nth(n).boundingBox()).x;
    assert.ok((await left(0)) > (await left(1)) && (await left(1)) > (await left(2)));
    const replies = page.locator(".across[open] .bubble:not(.user)");
    assert.deepEqual(await replies.allInnerTexts(), ["fine", "fine", SAID]);
    await audit(page, "variants");
  }
});
