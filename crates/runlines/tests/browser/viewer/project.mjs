// A project whose agent lives in the test, so that a script can run, kill and restart as a user would.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import path from "node:path";
import { createInterface } from "node:readline";
import { json, text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { inBrowser } from "../support.mjs";

const { BINARY, FOLDER, PATH } = process.env;

export const NEVER = new Promise(() => {});

/** Asks `check` again until it throws no more. */
export async function eventually(check) {
  for (const deadline = Date.now() + 60_000; ; await sleep(100)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

export const words = async (part) => (await part.innerText()).replace(/\s+/g, " ");

export const shows = (page, pattern) => eventually(async () => assert.match(await words(page.locator("body")), pattern));

/** Queries `q1`, `q2`, … that pass if the agent says "fine". */
export const queries = (count, more = () => ({})) =>
  Array.from({ length: count }, (_, n) => ({ id: `q${n + 1}`, query: `q${n + 1}`, correctness: { expected_in_answer: ["fine"] }, ...more(n + 1) }));

class Project {
  /** Gives the reply's text, or the whole of its JSON. To throw is to answer with an error. */
  agent = () => "fine";
  children = [];

  path = (...parts) => path.join(FOLDER, ...parts);

  write(name, content) {
    writeFileSync(this.path(name), typeof content === "string" ? content : JSON.stringify(content));
  }

  suite(keys, http = { tool_calls: "tools" }) {
    const target = { http: { url: this.agentUrl, body: { text: "{{ message }}" }, reply: "text", ...http } };
    this.write("runlines.yaml", { name: "shop", target, ...keys });
  }

  spawn(line) {
    const child = spawn(BINARY, line.split(" "), { cwd: FOLDER, env: { PATH, HOME: FOLDER }, stdio: ["ignore", "pipe", "pipe"] });
    this.children.push(child);
    child.ended = once(child, "close");
    child.stop = (signal) => (child.kill(signal), child.ended);
    return child;
  }

  /** `run` is the name of the folder that it printed. */
  async run(line, ...codes) {
    const child = this.spawn(line);
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), child.ended]);
    assert.ok((codes.length ? codes : [0]).includes(code), `${line} exits ${code}: ${stderr}`);
    return { stdout, stderr, run: path.basename(stdout.trim()) };
  }

  /** On the port that it had before, and with a new token. */
  async serve() {
    await this.server?.stop("SIGKILL");
    this.server = this.spawn(`serve --port ${this.address?.port ?? 0}`);
    return (this.address = new URL(await this.addressOf(this.server))).href;
  }

  addressOf = async (server) => (await once(createInterface(server.stdout), "line"))[0];

  url = (address) => new URL(address, this.address).href;

  async report(run = "latest") {
    await this.run(`report ${run} -o report.html`);
    return pathToFileURL(this.path("report.html")).href;
  }
}

/** The page has opened the address of a running server. */
export async function inProject(visit, prepare) {
  const project = new Project();
  prepare?.(project);
  const agent = createServer(async (request, response) => {
    const send = (status, body) => response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    try {
      const body = await json(request);
      const reply = await project.agent(body.text, body);
      send(200, typeof reply === "string" ? { text: reply, tools: [] } : reply);
    } catch (error) {
      send(400, { error: error.message });
    }
  });
  await once(agent.listen(0, "127.0.0.1"), "listening");
  project.agentUrl = `http://127.0.0.1:${agent.address().port}/`;
  try {
    await inBrowser(async (page) => {
      await page.goto(await project.serve());
      await visit(project, page);
    });
  } finally {
    for (const child of project.children) child.kill("SIGKILL");
    agent.close();
    agent.closeAllConnections();
  }
}
