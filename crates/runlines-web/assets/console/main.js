// One page is one chat, with a socket of its own. Leaving it does not stop the turn.
import { openChat, showChats } from "./chats.js";
import { ask, byId, element } from "./dom.js";
import { showPlugins, tellOfPlugins } from "./plugins.js";
import * as progress from "./progress.js";
import * as talk from "./talk.js";

const REFUSED = 1008;
const MOST_MESSAGE_BYTES = 2 ** 21 - 200;
let socket;

const send = (type, rest) => socket.send(JSON.stringify({ type, session_id: openChat(), ...rest }));
const chatPath = () => `/api/sessions/${encodeURIComponent(openChat())}`;
const setStatus = (text) => (byId("status").textContent = text);
const complain = (why) => talk.remark(why.message);

function setRunning(isRunning) {
  byId("stop").hidden = !isRunning;
  setStatus(isRunning ? "Working…" : "Enter sends. Shift+Enter adds a line.");
}

function setTitle(title) {
  byId("title").textContent = title ?? "Untitled";
  byId("rename").hidden = byId("delete").hidden = false;
}

/** Subagents number their calls apart. */
const callKey = ({ subagent, call_id }) => `${subagent ?? ""} ${call_id}`;

function toolCalled(call) {
  progress.began(callKey(call), call.tool, call.internal && "In a subagent");
  if (!call.internal) talk.toolCalled(call.call_id, call.tool, call.arguments);
}

function toolEnded(call, status, content) {
  progress.ended(callKey(call), status);
  if (!call.internal) talk.toolEnded(call.call_id, status, content);
}

function showStored({ role, content, tool_calls, tool_call_id, is_error }) {
  if (role === "system") talk.folded(["Instructions"], element("pre", {}, content));
  if (role === "user") talk.userSaid(content);
  if (role === "assistant") talk.agentSaid(content);
  if (role === "tool") toolEnded({ call_id: tool_call_id }, is_error ? "error" : "ok", content);
  for (const call of tool_calls) toolCalled({ ...call, call_id: call.id, tool: call.tool_name });
}

function endTurn() {
  talk.turnEnded();
  progress.turnEnded();
  setRunning(false);
}

function pluginChanged(news) {
  tellOfPlugins(news);
  showPlugins().catch(complain);
}

const ON_FRAME = {
  snapshot(chat) {
    talk.clear();
    progress.clear();
    setTitle(chat.title);
    chat.messages.forEach(showStored);
    chat.plans.forEach(progress.showPlan);
    talk.agentWrites(chat.partial);
    talk.askApproval(chat.approval);
    if (chat.running) setRunning(true);
    else endTurn();
  },
  "user.message"({ text, internal, session_id }) {
    if (internal) return;
    talk.userSaid(text);
    setRunning(true);
    if (!openChat()) {
      history.replaceState(null, "", `?chat=${session_id}`);
      ask("GET", chatPath()).then((chat) => setTitle(chat.title), complain);
    }
    showChats();
  },
  llm_stream_chunk: ({ content }) => talk.agentWrites(content),
  retrying({ error, wait_seconds }) {
    talk.dropDraft();
    talk.remark(`Trying again in ${Math.ceil(wait_seconds)} s: ${error}`);
  },
  "assistant.finished": ({ text }) => talk.agentSaid(text),
  "tool.called": toolCalled,
  tool_progress: (call) => progress.told(callKey(call), call.message),
  "tool.result": ({ result, ...call }) =>
    toolEnded(call, result.status, result.error ?? result.output.text),
  approval_requested: talk.askApproval,
  approval_settled: () => talk.askApproval(null),
  subagent_start: ({ id, name }) => progress.began(id, name, "Subagent"),
  subagent_complete: ({ id, status }) => progress.ended(id, status),
  plan_created: ({ plan }) => progress.showPlan(plan),
  plan_updated: ({ plan }) => progress.showPlan(plan),
  plan_completed: ({ plan }) => progress.showPlan(plan),
  plan_step_start: progress.showStep,
  plan_step_retry: progress.showStep,
  plan_step_complete: progress.showStep,
  session_end({ status, error }) {
    endTurn();
    if (status !== "answered") talk.remark(error ? `Error: ${error}` : "Stopped.");
  },
  // A turn's own error comes again with its end.
  error: ({ message, session_id }) => session_id || talk.remark(`Error: ${message}`),
  plugin_loaded: ({ name }) => pluginChanged(`Loaded ${name}.`),
  plugin_unloaded: ({ name }) => pluginChanged(`Unloaded ${name}.`),
  plugin_failed: ({ error }) => tellOfPlugins(error),
};

function connect() {
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws/events`);
  socket.onopen = () => {
    if (openChat()) send("subscribe");
    byId("send").disabled = false;
    setRunning(false);
    showChats();
    showPlugins().catch(() => {});
    const showModel = ({ models }) => (byId("model").textContent = `Model: ${models[0]}`);
    ask("GET", "/health").then(showModel, () => {});
  };
  socket.onmessage = (message) => {
    const { type, data } = JSON.parse(message.data);
    ON_FRAME[type]?.(data);
  };
  socket.onclose = ({ code }) => {
    byId("send").disabled = true;
    if (code === REFUSED) return setStatus("Open the address that `runlines serve` printed.");
    setStatus("The server is away. Trying again…");
    setTimeout(connect, 1000);
  };
}

byId("composer").addEventListener("submit", (event) => {
  event.preventDefault();
  const content = byId("message").value.trim();
  if (!content || byId("send").disabled) return;
  if (new Blob([JSON.stringify(content)]).size > MOST_MESSAGE_BYTES) {
    return talk.remark("A message can have at most 2 MiB.");
  }
  send("user_message", { content });
  byId("message").value = "";
  document.querySelector(".talk-scroll").scrollTop = 0;
});

byId("message").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  byId("composer").requestSubmit();
});

byId("stop").addEventListener("click", () => {
  send("cancel");
  byId("message").focus();
});

byId("approval").addEventListener("click", ({ target, currentTarget, detail }) => {
  // The second click of a double click could land on the next call's button.
  if (!target.dataset.approval || detail > 1) return;
  send("approve", { approval_id: +currentTarget.dataset.id, approval: target.dataset.approval });
});

function confirmed(id) {
  const dialog = Object.assign(byId(id), { returnValue: "" });
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

byId("rename").addEventListener("click", async () => {
  byId("new-title").value = byId("title").textContent;
  if (!(await confirmed("renaming"))) return;
  const renaming = ask("PATCH", chatPath(), { title: byId("new-title").value });
  await renaming.then((chat) => setTitle(chat.title), complain);
  showChats();
});

byId("delete").addEventListener("click", async () => {
  if (!(await confirmed("deleting"))) return;
  ask("DELETE", chatPath()).then(() => location.assign("/console"), complain);
});

connect();
