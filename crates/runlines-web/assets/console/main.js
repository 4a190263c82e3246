// One page is one chat. Leaving it does not stop the turn.
import { showApproval } from "./approval.js";
import { showChats, titleOf } from "./chats.js";
import { showComposer } from "./composer.js";
import { ask, byId, complain, sentence, storage } from "./dom.js";
import { showPlugins } from "./plugins.js";
import { showProgress } from "./progress.js";
import { showTalk } from "./talk.js";
import { MARKDOWN, follow, view, want, wish } from "./view.js";

const chatPath = () => `/api/sessions/${encodeURIComponent(wish.chat)}`;

function showHead() {
  const { chat, chats, agent, offline } = view;
  const title = chat ? titleOf(chat) : !wish.chat ? "New chat" : chat === null ? "No such chat" : "Chat";
  byId("title").textContent = title;
  byId("model").textContent = byId("model").title = agent ? `Model: ${agent.model}` : "";
  byId("rename").hidden = byId("delete").hidden = !chat;
  byId("rename").disabled = byId("delete").disabled = !!offline;
  byId("markdown").ariaPressed = wish.markdown;
  const isWaiting = !offline && chats?.rows.some((row) => row.standing === "waiting");
  document.title = `${isWaiting ? "(Waiting) " : ""}${title} · Console · runlines`;
  const trouble = offline ?? (view.trouble && sentence(view.trouble));
  Object.assign(byId("trouble"), { textContent: trouble ? `Not updating. ${trouble}` : "", hidden: !trouble });
}

follow((keep) => {
  document.body.classList.toggle("offline", !!view.offline);
  showHead();
  showChats();
  showApproval();
  showComposer();
  showTalk(keep);
  showProgress();
  showPlugins();
});

function renderMarkdown(markdown) {
  want({ markdown });
  showHead();
}

byId("markdown").addEventListener("click", () => {
  storage("localStorage")[MARKDOWN] = !wish.markdown;
  renderMarkdown(!wish.markdown);
});
addEventListener("storage", (event) => event.key === MARKDOWN && renderMarkdown(event.newValue === "true"));

function confirmed(id) {
  const dialog = Object.assign(byId(id), { returnValue: "" });
  complain(null);
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

byId("rename").addEventListener("click", async () => {
  byId("new-title").value = titleOf(view.chat);
  byId("new-title").select();
  if (!(await confirmed("renaming"))) return;
  ask("PATCH", chatPath(), { title: byId("new-title").value }).catch((why) => complain(`Not renamed. ${sentence(why.message)}`));
});

byId("delete").addEventListener("click", async () => {
  if (!(await confirmed("deleting"))) return;
  ask("DELETE", chatPath()).then(() => location.assign("/console"), (why) => complain(`Not deleted. ${sentence(why.message)}`));
});
