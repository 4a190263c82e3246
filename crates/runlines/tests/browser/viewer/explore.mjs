import assert from "node:assert/strict";
import { readFileSync, rmSync, symlinkSync } from "node:fs";
import { audit } from "../support.mjs";
import { NEVER, inProject, queries, shows, words } from "./project.mjs";

const SAID = "<img src=x onerror=alert(1)> 2*3*4";
const call = (name) => ({ name, arguments: { order: 7 }, result: "ok" });

await inProject(async (project, page) => {
  const rules = [
    { id: "no-cancelling", path: { order: ["verify before cancel"] } },
    { id: "own-order", path: { order: ["verify before refund"] } },
  ];
  project.suite({ rules, queries: queries(2), run: { parallelism: 1 } });
  project.write("other.yaml", JSON.stringify({ ...JSON.parse(readFileSync(project.path("runlines.yaml"))), name: "other" }));
  const agent = (said) => ({ text: SAID, tools: said === "q2" ? [call("refund")] : [call("verify"), call("refund")] });

  // The folder has no run. The agent hangs once the list shows the finding.
  const stored = () => JSON.parse(readFileSync(project.path("runs/experiments/explore-runlines/result.json")));
  project.agent = (said) => (stored().findings.length ? NEVER : agent(said));
  const searching = project.spawn("explore --seed 5 --max-trials 24 --max-calls 900");
  await page.getByRole("link", { name: "shop" }).click();
  await shows(page, /Running \d+ of 24 trials done. 1 finding so far.*Broken own-order/);
  await audit(page, "search-running");

  await searching.stop("SIGKILL");
  await shows(page, /Stopped \d+ of 24 trials done. 1 finding so far. Its process ended/);
  assert.doesNotMatch(await words(page.locator(".answer")), /exit code/);
  await audit(page, "search-stopped");
  const resume = await page.locator(".answer .command").innerText();
  assert.equal(resume, "runlines explore runlines.yaml --max-calls=900 --seed=5");

  project.agent = agent;
  assert.match((await project.run(resume.replace("runlines ", ""), 1)).stderr, /Going on with shop/);
  await shows(page, /1 finding The agent broke 1 of 2 rules. exit code 1/);
  const open = await words(page.locator("main"));
  assert.equal(await page.reload().then(() => words(page.locator("main"))), open);

  for (const address of [page.url(), await project.report("explore")]) {
    await page.goto(address);
    assert.deepEqual(await page.locator(".finding .exact").allInnerTexts(), ["q2", SAID]);
    await shows(page, /Broken own-order \d+ reached, \d+ broke ! Untested no-cancelling 0 reached/);
    assert.equal(await page.locator(".reach circle").count(), 1);
    await audit(page, "search");
  }
  const promote = await page.locator(".finding .command").innerText();

  // The command still means this search after one of another suite.
  project.agent = () => ({ text: "fine", tools: [call("verify"), call("refund")] });
  await project.run("explore other.yaml --max-trials 8");
  assert.match((await project.run(`${promote.replace("runlines ", "")} --dry-run`)).stdout, /found-own-order/);
  await page.goto(project.url("/"));
  await shows(page, /No finding other.*1 finding shop/);
  await audit(page, "search-list");
  await page.getByRole("link", { name: "other" }).click();
  await shows(page, /No finding No conversation that was tried broke a rule. Others still may/);
  await audit(page, "search-clear");

  const file = "runs/experiments/explore-other/result.json";
  project.write(file, "{");
  await shows(page, /This cannot be shown/);
  rmSync(project.path(file));
  project.write("outside.json", stored());
  symlinkSync(project.path("outside.json"), project.path(file));
  await shows(page, /There is no search explore-other/);
});
