// Whatever happens to the chats and the server, a page that stays open equals one that is loaded now.
import assert from "node:assert/strict";
import { SEED, below, content, oneOf, stepCount } from "../seeded.mjs";
import { button, eventually, has, inConsole, say, tabAt } from "./project.mjs";

const MESSAGES = ["Hello", "Story", "Long", "Break", "Refuse", "Hang", "Echo", "Save", "Delegate", "Team", "Plan"];

await inConsole(async (project, page, model) => {
  await say(page, "Hello");
  await has(page, "#talk", /Heard/);
  const tabs = [page, await tabAt(page, `${page.url()}&q=on`), await tabAt(page, project.url("/console"))];
  const fresh = await tabAt(page, "about:blank");
  const chatOf = (tab) => new URL(tab.url()).searchParams.get("chat");
  const ask = (tab, method, data) => page.request.fetch(project.url(`/api/sessions/${chatOf(tab)}`), { method, data });
  const restart = (signal) => async () => {
    await project.server.stop(signal);
    await project.restart();
  };
  const actions = {
    say: (tab) => say(tab, oneOf(MESSAGES)),
    async press() {
      const names = ["Stop", "Retry", "Allow once", "Refuse"];
      const buttons = tabs.flatMap((tab) => names.map((name) => button(tab, name)));
      const shown = await Promise.all(buttons.map((one) => one.isVisible()));
      if (shown.includes(true)) await oneOf(buttons.filter((_, n) => shown[n])).click();
    },
    answer: () => [...model.held][0]?.say({ content: " The end." }, oneOf(["stop", "length", null])),
    rename: (tab) => ask(tab, "PATCH", { title: `Song ${below(100)}` }),
    remove: (tab) => ask(tab, "DELETE"),
    kill: restart("SIGKILL"),
    interrupt: restart("SIGINT"),
  };
  const done = [];
  for (let step = 0, names = []; step < stepCount(14); step++) {
    if (!names.length) names = [...Array(6).fill("say"), "press", ...Object.keys(actions)];
    done.push(...names.splice(below(names.length), 1));
    await actions[done.at(-1)](oneOf(tabs));
    for (const tab of tabs) {
      await fresh.goto(tab.url());
      await eventually(async () => {
        const [shown, loaded] = [await content(tab), await content(fresh)];
        assert.deepEqual(shown, loaded);
        // Equal at rest: only a reply that the model holds back keeps a turn running.
        assert.doesNotMatch(shown.join(), model.held.size ? /Connecting…/ : /Connecting…|Working…|>running</);
      }).catch((error) => assert.fail(`${tab.url()} with seed ${SEED}, after ${done}: ${error.message}`));
    }
  }
});
