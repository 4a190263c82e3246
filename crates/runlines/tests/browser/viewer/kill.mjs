import assert from "node:assert/strict";
import { audit } from "../support.mjs";
import { NEVER, inProject, queries, shows, words } from "./project.mjs";

await inProject(async (project, page) => {
  project.suite({ queries: queries(3), run: { parallelism: 1 } });
  project.agent = (said) => ({ q1: "wrong", q2: NEVER })[said];
  const playing = project.spawn("run");
  await page.getByRole("link", { name: "shop" }).click();
  const trial = await page.context().newPage();
  await page.getByRole("link", { name: "Trial 000002: Unfinished" }).waitFor();
  await trial.goto(`${page.url()}/trials/000002`);
  await shows(page, /Running 1 of 3 trials done/);
  await shows(trial, /Running q2/);

  await playing.stop("SIGKILL");
  await shows(page, /Stopped 1 of 3 trials done. 1 of 3 cases failed so far. Its process ended/);
  await shows(trial, /Stopped q2.*The run stopped before this trial ended/);
  assert.doesNotMatch(await words(page.locator(".answer")), /exit code/);
  assert.match(await page.title(), /^Stopped/);
  await audit(page, "stopped");
  const command = await page.locator(".command").innerText();
  assert.equal(await trial.locator(".command").innerText(), command);

  let answer;
  const answered = new Promise((resolve) => (answer = resolve));
  project.agent = () => answered;
  const resumed = project.run(command.replace("runlines ", ""), 1);
  await shows(page, /Running 1 of 3 trials done/);
  await shows(trial, /Running q2/);
  answer("fine");
  await resumed;
  await shows(page, /Failed 1 of 3 cases failed\. exit code 1/);
  await shows(trial, /Passed q2/);
  assert.equal(await page.locator(".command").count(), 0);
});
