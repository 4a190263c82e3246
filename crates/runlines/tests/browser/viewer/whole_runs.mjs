import assert from "node:assert/strict";
import { renameSync } from "node:fs";
import { audit } from "../support.mjs";
import { NEVER, eventually, inProject, queries, shows } from "./project.mjs";

await inProject(async (project, page) => {
  project.suite({ queries: queries(4, (n) => ({ tags: n === 1 ? ["smoke"] : [] })), run: { parallelism: 1 } });
  project.agent = (said) => (said === "q4" ? "wrong" : "fine");
  const { run: first } = await project.run("run", 1);
  await project.run("run --tags smoke");
  const { run: mock } = await project.run("run --mock -n 10");
  let asked;
  project.agent = (said) => ((asked = said) === "q1" ? "fine" : NEVER);
  const interrupted = project.spawn("run");
  await eventually(() => assert.equal(asked, "q2"));
  await interrupted.stop("SIGINT");
  project.agent = (said) => (said >= "q3" ? "wrong" : "fine");
  const { run: last, stderr } = await project.run("run", 1);
  assert.match(stderr, /Since the last run: now failing: q3\n/);

  await shows(page, /over 2 runs. ◇ marks 3 runs/);
  assert.deepEqual(await page.locator(".series > text").allTextContents(), ["75%", "50%"]);
  assert.deepEqual(await page.locator(".odd title").allTextContents(), ["Left out: some cases", "Left out: mock", "Left out: stopped"]);
  await audit(page, "trend");
  await page.locator(".runs .beside").first().click();
  await page.waitForURL(`**/compare?baseline=${first}&candidate=${last}`);

  await page.goto(project.url("/compare"));
  const chosen = () => page.locator("select").evaluateAll((pickers) => pickers.map((picker) => picker.value));
  assert.deepEqual(await chosen(), [first, last]);
  const marks = (await page.locator("[name=baseline] option").allTextContents()).map((option) => option.match(/^\[(.*)\]/)?.[1]);
  assert.deepEqual(marks, [undefined, "stopped", "mock", "some cases", undefined]);
  await page.getByLabel("Baseline").selectOption(mock);
  await page.getByRole("button", { name: "Compare" }).click();
  await shows(page, /Not comparable/);
  assert.equal(await page.getByText("Worse").count(), 0);

  // By its new name it would be the newest.
  renameSync(project.path("runs", first), project.path("runs", "zero"));
  await page.goto(project.url(`/runs/${last}`));
  await shows(page, /1 now failing/);
  await page.keyboard.press("c");
  await shows(page, /Cases whose rates differ.*q3/);
  assert.deepEqual(await chosen(), ["zero", last]);
  assert.equal(JSON.parse((await project.run("report latest -f json")).stdout).run_id, last);
});
