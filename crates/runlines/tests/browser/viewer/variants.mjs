import assert from "node:assert/strict";
import { audit } from "../support.mjs";
import { inProject, queries, shows, words } from "./project.mjs";

const SAID = "<b>no</b> 2*3*4";

await inProject(async (project, page) => {
  const prefixed = (name) => ({ http: { body: { text: `${name} {{ message }}` } } });
  const variants = { today: prefixed("today"), cheap: prefixed("cheap"), tiny: prefixed("tiny") };
  project.suite({ variants, queries: queries(12) }, { tool_calls: "tools", cost_usd: "cost" });
  project.agent = (said) => {
    const [variant, query] = said.split(" ");
    const text = variant === "tiny" && query > "q2" ? SAID : "fine";
    return { text, tools: [], cost: { today: 0.04, cheap: 0.01, tiny: 0.002 }[variant] };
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
