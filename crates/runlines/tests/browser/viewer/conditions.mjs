// Faults, approvals, and what was not observed.
import assert from "node:assert/strict";
import { audit } from "../support.mjs";
import { inProject, queries, shows, words } from "./project.mjs";

await inProject(async (project, page) => {
  const look = async (run, name, check) => {
    for (const address of [`${await project.report(`runs/${run}`)}#trial-000001`, project.url(`/runs/${run}/trials/000001`)]) {
      await page.goto(address);
      await check(await Promise.all((await page.locator(".message .tool > summary").all()).map(words)));
    }
    await audit(page, name);
  };

  await look(process.env.FAULTY_RUN, "faults", async (calls) => {
    assert.deepEqual(calls.map((call) => call.includes("Injected fault")), [true, false]);
    await shows(page, /Injected faults refund fails with “the bank is down”, in its first call. ! Fired cancel gives an empty result. · Did not fire/);
  });

  const turns = ["Refund order 7.", "No, not yet.", "Refund order 7.", "Yes."];
  project.suite({ scenarios: [{ id: "asks", turns, path: { forbidden_tools: ["cancel"] } }] });
  const tools = { [turns[0]]: [{ name: "ask_approval_for_refund", arguments: { order: 7 } }], "Yes.": [{ name: "refund", result: "done" }] };
  project.agent = (said) => ({ text: said === turns[0] ? "Shall I refund it?" : "Very well.", tools: tools[said] ?? [] });
  await look((await project.run("run")).run, "approvals", (calls) =>
    assert.deepEqual(calls, ["Asks for approval of refund order: 7 ! Refused", "Asks for approval of refund order: 7 ✓ Approved", "refund"]),
  );

  project.suite({ queries: queries(1, () => ({ correctness: {}, path: { forbidden_tools: ["cancel"] } })) }, {});
  await look((await project.run("run", 3)).run, "unobserved", async () => {
    await shows(page, /Not observed Tool calls.* Because target.http.tool_calls does not say where/);
    await shows(page, /The tool calls of this turn were not all observed/);
  });
});
