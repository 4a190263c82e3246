// A project whose model lives in the test, and does what a message's first word says.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { eventually, inProject, words } from "../viewer/project.mjs";

export { eventually };

const STEPS = [
  { id: "count", title: "Count the bikes", description: "Count." },
  { id: "sum", title: "Sum them up", description: "Hang.", depends_on: ["count"] },
  { id: "tell", title: "Tell the owner", description: "Tell.", depends_on: ["sum"] },
];
const CALLS = {
  Plan: ["workflow_execute", { task: "Count the stock" }],
  Save: ["fs_write", { content: "Order 3 saddles.\n".repeat(40), path: "note.txt" }],
  Echo: ["echo", { text: "a folded doorbell" }],
  Delegate: ["spawn_subagents", { subagents: [{ name: "clerk", task: "Save a note" }] }],
  Team: ["spawn_subagents", { subagents: [{ name: "quick", task: "Echo it" }, { name: "broken", task: "Refuse" }, { name: "slow", task: "Hang" }] }],
};

class Model {
  requests = [];
  isDown = false;
  /** Replies that have not ended. */
  held = new Set();

  async serve(request, response) {
    const { messages, tools } = await json(request);
    this.requests.push(messages);
    const asked = messages.findLast(({ role }) => role === "user").content;
    const fail = (status, message) => response.writeHead(status, { "retry-after": "0" }).end(JSON.stringify({ error: { message } }));
    const write = (event) => {
      if (!response.headersSent) response.writeHead(200, { "content-type": "text/event-stream" });
      response.write(`data: ${JSON.stringify(event)}\n\n`);
    };
    const say = (delta, finish_reason = null) => {
      write({ choices: [{ index: 0, delta, finish_reason }] });
      if (finish_reason) response.end("data: [DONE]\n\n");
    };
    const hold = () => {
      const reply = { fail, say };
      this.held.add(reply);
      response.on("close", () => this.held.delete(reply));
    };
    const [word] = asked.split(" ");
    if (this.isDown || word === "Refuse") return fail(400, "the quota is used up");
    if (!tools) return say({ content: JSON.stringify(STEPS) }, "stop");
    if (messages.at(-1).role === "tool") return say({ content: "Done." }, "stop");
    if (word === "Story") return say({ content: "Once upon a time" }), hold();
    if (word === "Long") return say({ content: "First, " }), say({ content: "second" }, "length");
    if (word === "Break") return say({ content: "Half a" }), write({ error: { message: "overloaded" } }), response.end();
    if (/\bHang\b/.test(asked)) return hold();
    if (!CALLS[word] || asked.includes("\n")) return say({ content: `Heard: ${asked}` }, "stop");
    const [name, given] = CALLS[word];
    say({ tool_calls: [{ index: 0, id: "call", type: "function", function: { name, arguments: JSON.stringify(given) } }] }, "tool_calls");
  }

  /** Waits for a reply that is held, and gives it to the test. */
  async take() {
    const reply = await eventually(() => [...this.held][0] ?? assert.fail("no reply is held"));
    this.held.delete(reply);
    return reply;
  }
}

export const has = (page, place, pattern) => eventually(async () => assert.match(await words(page.locator(place)), pattern));
export const button = (page, name) => page.getByRole("button", { name, exact: true });
export const box = (page) => page.getByLabel("Message", { exact: true });

export async function say(page, text) {
  await page.locator("#send:enabled").waitFor();
  await box(page).fill(text);
  await box(page).press("Enter");
  await eventually(async () => assert.equal(await box(page).inputValue(), ""));
}

/** Holds in the page as it is, and after a reload. */
export async function stays(page, place, pattern) {
  await has(page, place, pattern);
  await page.reload();
  await has(page, place, pattern);
}

export async function tabAt(page, address) {
  const tab = await page.context().newPage();
  tab.on("pageerror", (error) => assert.fail(error.stack));
  await tab.goto(address);
  return tab;
}

/** The page has opened the console. `project.restart` starts the server again, and lets the browser in. */
export async function inConsole(visit, prepare) {
  const model = new Model();
  const server = createServer((request, response) => model.serve(request, response).catch(() => response.destroy()));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const settings = `OPENAI_BASE_URL=http://127.0.0.1:${server.address().port}/v1\nRUNLINES_MODEL=m\n`;
  const play = async (project, page) => {
    project.restart = async () => page.context().request.get(await project.serve(), { headers: { accept: "text/html" } });
    await page.goto(project.url("/console"));
    await visit(project, page, model);
  };
  await inProject(play, (project) => (project.write(".env", settings), prepare?.(project))).finally(() => {
    server.close();
    server.closeAllConnections();
  });
}
