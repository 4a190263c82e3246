import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { inProject, queries, shows } from "./project.mjs";

await inProject(async (project, page) => {
  project.suite({ queries: queries(1), run: { output_dir: "elsewhere" } });
  const { run } = await project.run("run");
  await page.goto(await project.serve());
  await shows(page, /In the folder elsewhere .*Passed shop/);
  project.write("support.json", [{ messages: [{ role: "user", content: "Hi" }, { role: "assistant", content: "Hello" }] }]);
  await project.run("import support.json");
  await shows(page, /In the folders runs and elsewhere .*support .*imported.*Passed shop/);

  for (const [address, status] of [["/nowhere", 404], [`/runs/${run}/trial/1`, 404], [`/runs/${run}?from=x`, 400]]) {
    assert.equal((await page.goto(project.url(address))).status(), status);
    await page.getByRole("link", { name: "All runs" }).waitFor();
  }
  await page.goto(project.url(`/runs/${run}`));
  rmSync(project.path("elsewhere", run), { recursive: true });
  await shows(page, /Not found There is no run/);
});
