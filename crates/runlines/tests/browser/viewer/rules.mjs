import assert from "node:assert/strict";
import { audit } from "../support.mjs";
import { inProject, queries, shows, words } from "./project.mjs";

const call = (name, result) => ({ name, arguments: { order: 7 }, result });

await inProject(async (project, page) => {
  const rules = [
    { id: "no-cancelling", path: { order: ["verify before cancel"] } },
    { id: "no-false-done", path: { claims: [{ tool: "refund", says: "refunded" }] } },
    { id: "own-order", description: "A refund needs a verified customer.", path: { order: ["verify before refund"] } },
  ];
  project.suite({ rules, queries: queries(3), run: { count: 2, parallelism: 1 } });
  let refunds = 0;
  project.agent = (said) => {
    const checks = said === "q1" || (said === "q2" && refunds++ === 0) ? [call("verify", "ok")] : [];
    return said === "q3" ? "fine" : { text: "fine, refunded", tools: [...checks, call("refund", "done")] };
  };
  const { run } = await project.run("run", 1);

  for (const address of [await project.report(), project.url(`/runs/${run}`)]) {
    await page.goto(address);
    const lines = await Promise.all((await page.locator(".rule > summary").all()).map(words));
    assert.deepEqual(lines, [
      "✕ Broken own-order A refund needs a verified customer. 4 of 6 reached: 3 kept, 1 broke",
      "! Untested no-cancelling 0 of 6 reached: 0 kept, 0 broke",
      "✓ Kept no-false-done 4 of 6 reached: 4 kept, 0 broke",
    ]);
    await page.locator("#rule-own-order > summary").click();
    await audit(page, "rules");
    await page.locator("#rule-own-order .chips", { hasText: "Broke it" }).getByRole("link", { name: "q2" }).click();
    await shows(page, /Trial 000005.*Failed q2.*rule own-order.*Not reached/);
  }
  await page.keyboard.press("Escape");
  await page.locator("#rule-own-order > summary").click();
  await page.getByRole("link", { name: "All 3 conversations" }).click();
  await shows(page, /Only the trials that kept the rule own-order/);
  const marks = await page.locator(".grid a.mark").evaluateAll((links) => links.map((link) => link.title));
  assert.deepEqual(marks.sort(), ["Trial 000001: Passed", "Trial 000002: Passed", "Trial 000004: Passed"]);
});
