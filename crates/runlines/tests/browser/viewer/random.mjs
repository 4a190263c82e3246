// Whatever happens to the runs and the server, a page that stays open equals one that is loaded now.
import assert from "node:assert/strict";
import { existsSync, readdirSync, renameSync, rmSync } from "node:fs";
import { SEED, below, content, oneOf, stepCount } from "../seeded.mjs";
import { NEVER, eventually, inProject, queries } from "./project.mjs";

await inProject(async (project, page) => {
  const rules = [{ id: "polite", correctness: { not_in_answer: ["wrong"] } }];
  project.suite({ rules, queries: queries(3, (n) => ({ tags: n === 1 ? ["smoke"] : [] })), run: { count: 2, parallelism: 1 } });
  const runs = () => readdirSync(project.path("runs")).filter((name) => existsSync(project.path("runs", name, "run.db"))).sort();
  let playing = null;

  /** Plays to the end, or until the agent hangs after `answers` replies. */
  const play = async (line, answers = Infinity) => {
    await playing?.stop(oneOf(["SIGKILL", "SIGINT"]));
    const hangs = new Promise((resolve) => {
      project.agent = () => {
        if (answers-- === 0) return resolve(), NEVER;
        return oneOf(["fine", "fine", "**fine**", "wrong", null]) ?? Promise.reject(new Error("down"));
      };
    });
    playing = project.spawn(line);
    await Promise.race([hangs, playing.ended]);
  };
  await play("run");
  await play("run", 2);
  const [first, second] = runs();

  const context = page.context();
  const addresses = ["/", `/runs/${second}`, `/runs/${second}?q=fine`, `/runs/${second}/trials/000003`, `/compare?baseline=${first}&candidate=${second}`];
  const tabs = await Promise.all(addresses.map(async (address) => [address, await context.newPage()]));
  for (const [address, tab] of tabs) await tab.goto(project.url(address));

  const actions = {
    run: () => play(oneOf(["run", "run --tags smoke", "run --mock"]), oneOf([Infinity, below(4)])),
    resume: () => play(`resume runs/${oneOf(runs().slice(0, 2))}`, oneOf([Infinity, below(3)])),
    kill: () => playing.stop("SIGKILL"),
    label: () => context.request.post(project.url(`/runs/${second}/label/00000${1 + below(3)}?label=${oneOf(["pass", "fail", "none"])}`)),
    restart: async () => page.goto(await project.serve()),
    rename: async () => {
      await playing.stop("SIGKILL");
      renameSync(project.path("runs", oneOf(runs())), project.path("runs", `${oneOf(["0", "z"])}-${below(1e6)}`));
    },
    remove: async () => {
      await playing.stop("SIGKILL");
      if (runs().length > 2) rmSync(project.path("runs", oneOf(runs())), { recursive: true });
    },
  };
  const done = [];
  for (let step = 0, names = []; step < stepCount(8); step++) {
    if (!names.length) names = ["resume", ...Object.keys(actions)];
    done.push(...names.splice(below(names.length), 1));
    await actions[done.at(-1)]();
    // A new server has nothing in memory, so it shows what is stored and nothing else.
    const witness = project.spawn("serve --port 0");
    const fresh = await project.addressOf(witness);
    await page.goto(fresh);
    for (const [address, tab] of tabs) {
      await eventually(async () => {
        // As on coming back to the tab, which spares the test the pause between two updates.
        await tab.evaluate(() => dispatchEvent(new Event("visibilitychange")));
        await page.goto(new URL(address, fresh).href);
        assert.deepEqual(await content(tab), await content(page));
      }).catch((error) => assert.fail(`${address} with seed ${SEED}, after ${done}: ${error.message}`));
    }
    await witness.stop("SIGKILL");
  }
});
