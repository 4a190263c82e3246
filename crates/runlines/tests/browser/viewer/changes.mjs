import assert from "node:assert/strict";
import { audit } from "../support.mjs";
import { inProject, queries, shows } from "./project.mjs";

await inProject(async (project, page) => {
  // One break of a prohibition fails a case, so these fail both before and after.
  project.suite({ queries: queries(6, () => ({ correctness: { not_in_answer: ["wrong"] } })), run: { count: 10 } });
  const passing = (passes) => {
    const asked = {};
    return (said) => {
      if (passes(said) === null) throw new Error("down");
      return (asked[said] = (asked[said] ?? 0) + 1) <= passes(said) ? "fine" : "wrong";
    };
  };
  const play = async (passes) => {
    project.agent = passing(passes);
    const { run, stderr } = await project.run("run", 1);
    await page.goto(project.url(`/runs/${run}`));
    return stderr.match(/Since the last run: (.*)/)?.[1];
  };

  await play(() => 9);
  const fallen = (said) => (said <= "q3" ? 1 : 9);
  assert.equal(await play(fallen), "worse: q1 (9/10 to 1/10), q2 (9/10 to 1/10), q3 (9/10 to 1/10)");
  const named = /Since the last run Worse 3 changed.*Worse q1 9\/10 to 1\/10 q2 9\/10 to 1\/10 q3 9\/10 to 1\/10/;
  await shows(page, named);
  await audit(page, "worse");
  await page.goto(await project.report());
  await shows(page, named);

  assert.equal(await play((said) => (said === "q6" ? 7 : fallen(said))), "no case changed by more than noise (1 rate moved)");
  assert.equal(await play((said) => (said >= "q5" ? null : fallen(said))), "now in error: q5, q6");
  await shows(page, /2 changed.*Now in error q5 q6/);
});
