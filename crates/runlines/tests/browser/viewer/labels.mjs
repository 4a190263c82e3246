import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { eventually, inProject, queries, shows, words } from "./project.mjs";

await inProject(async (project, page) => {
  project.suite({ queries: queries(1) });
  const { run: unjudged } = await project.run("run");
  for (const address of ["", "/trials/000001"]) {
    await page.goto(project.url(`/runs/${unjudged}${address}`));
    assert.equal(await page.getByRole("link", { name: "Label" }).count(), 0, "there is no judge to audit");
  }

  project.suite({ grader: { model: "fake:judge" }, queries: queries(5, () => ({ grades: { pass: ["It is polite."] } })) });
  const { run } = await project.run("run");
  const file = project.path("runs", run, "labels.json");
  const stored = () => (existsSync(file) ? JSON.parse(readFileSync(file)).labels : {});
  const shown = () => page.url().match(/label\/(\d+)/)?.[1];
  const ready = async () => (await page.locator("[data-ballot=open]").waitFor(), shown());
  const press = async (key) => {
    const before = await ready();
    await page.keyboard.press(key);
    await page.waitForURL(() => shown() !== before);
    return before;
  };
  await page.goto(project.url(`/runs/${run}`));
  await page.keyboard.press("l");

  // The second press comes the moment that the next conversation is there.
  await page.addInitScript(() =>
    addEventListener("DOMContentLoaded", () => {
      if (!sessionStorage.pressAgain) return;
      delete sessionStorage.pressAgain;
      document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "p", bubbles: true }));
    }),
  );
  await ready();
  await page.evaluate(() => (sessionStorage.pressAgain = true));
  const seen = [await press("p")];
  await ready();
  assert.deepEqual(stored(), { [seen[0]]: "pass" });

  seen.push(await press("s"), await press("f"));
  for (const earlier of seen.toReversed()) {
    await press("b");
    assert.equal(shown(), earlier);
  }
  assert.equal(await page.getByRole("link", { name: "Go back" }).count(), 0);
  assert.match(await words(page.locator(".ballot")), /Your label is pass/);
  await press("s");

  assert.equal(await ready(), seen[1]);
  const address = await project.serve();
  await page.keyboard.press("f");
  await shows(page, /Your label is not stored yet. The server was started again/);
  assert.equal(shown(), seen[1]);
  await (await page.context().newPage()).goto(address);
  await page.waitForURL(() => shown() !== seen[1]);
  assert.deepEqual(stored(), { [seen[0]]: "pass", [seen[1]]: "fail", [seen[2]]: "fail" });

  // A label outlasts its page too.
  const fourth = await ready();
  await project.server.stop("SIGKILL");
  await page.keyboard.press("p");
  await shows(page, /Your label is not stored yet. The server does not answer/);
  await page.goto(await project.serve());
  await eventually(() => assert.equal(stored()[fourth], "pass"));
});
