// The box for the next message. Its text is kept, for each chat, until the server has stored it.
import { addressOf } from "./chats.js";
import { ask, byId, complain, sentence, storage } from "./dom.js";
import { order, view, want, wish } from "./view.js";

const MOST_MESSAGE_BYTES = 2 ** 21 - 200;
const box = byId("message");
const unsent = storage("sessionStorage");
const key = () => `runlines-unsent:${wish.chat ?? ""}`;
let isSending = false;

function keepText() {
  delete unsent[key()];
  try {
    if (box.value) unsent[key()] = box.value;
  } catch {
    complain("This text is too long for the browser to keep. It is lost if you leave the page.");
  }
}

function statusOf(standing) {
  if (view.offline) return "Your text is kept.";
  if (view.chat === undefined) return "Connecting…";
  if (view.chat?.is_elsewhere) return "This turn runs in another runlines process.";
  if (standing === "waiting") return "Waiting for your approval.";
  return standing === "running" ? "Working… A new message stops this turn." : "Enter sends. Shift+Enter adds a line.";
}

export function showComposer() {
  const { standing, is_elsewhere } = view.chat ?? {};
  const status = statusOf(standing);
  if (byId("status").textContent !== status) byId("status").textContent = status;
  byId("stop").hidden = !["running", "waiting"].includes(standing) || is_elsewhere || !!view.offline;
  byId("send").disabled = view.chat === undefined || !!(view.offline || is_elsewhere || isSending);
}

async function send(typed) {
  const content = typed.trim();
  if (new Blob([JSON.stringify(content)]).size > MOST_MESSAGE_BYTES) throw new Error("a message can have at most 2 MiB");
  const { session_id } = await ask("POST", "/console/order", { type: "send", content, session_id: view.chat && wish.chat });
  // What was typed meanwhile stays.
  if (box.value.startsWith(typed)) box.value = box.value.slice(typed.length);
  delete unsent[key()];
  if (session_id !== wish.chat) {
    view.chat = undefined;
    want({ chat: session_id });
    history.replaceState(null, "", addressOf(session_id, wish.query));
  }
  keepText();
  document.querySelector(".talk-scroll").scrollTop = 0;
}

byId("composer").addEventListener("submit", async (event) => {
  event.preventDefault();
  if (!box.value.trim() || byId("send").disabled) return;
  complain(null);
  isSending = true;
  showComposer();
  await send(box.value).catch((why) => complain(`Not sent. ${sentence(why.message)}`));
  isSending = false;
  showComposer();
});

box.value = unsent[key()] ?? box.value;
box.addEventListener("input", () => (complain(null), keepText()));
box.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  byId("composer").requestSubmit();
});

byId("stop").addEventListener("click", () => {
  order("stop");
  box.focus();
});
