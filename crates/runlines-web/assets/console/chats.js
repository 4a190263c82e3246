// The left panel: the stored chats, or the messages that a search found.
import { ask, byId, element, note } from "./dom.js";

const PAGE = 50;
let shown = PAGE;
let latestRequest = 0;

export const openChat = () => new URLSearchParams(location.search).get("chat");

function row(id, ...content) {
  const link = element("a", { href: `/console?chat=${encodeURIComponent(id)}` }, ...content);
  if (id === openChat()) link.setAttribute("aria-current", "page");
  return element("li", {}, link);
}

async function storedRows() {
  const { sessions } = await ask("GET", `/api/sessions?limit=${shown + 1}`);
  const when = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
  return sessions.map((chat) =>
    row(
      chat.session_id,
      element("p", { className: "clipped" }, chat.title ?? "Untitled"),
      note(when.format(chat.updated_at * 1000)),
    ),
  );
}

async function foundRows(query) {
  const { results } = await ask("POST", "/api/search", { query, limit: shown + 1 });
  // The server escapes a snippet, and adds only <mark>.
  return results.map((hit) =>
    row(hit.session_id, element("p", { innerHTML: hit.snippet }), note(hit.role)),
  );
}

export async function showChats() {
  const [request, query] = [++latestRequest, byId("search").value.trim()];
  const line = (text) => element("li", {}, note(text));
  const rows = await (query ? foundRows(query) : storedRows()).catch((why) => [line(why.message)]);
  if (request !== latestRequest) return;
  byId("more-chats").hidden = rows.length <= shown;
  if (!rows.length) rows.push(line(query ? "No message has these words." : "No chats yet."));
  byId("chats").replaceChildren(...rows.slice(0, shown));
}

byId("search").addEventListener("input", showChats);
byId("more-chats").addEventListener("click", () => {
  shown += PAGE;
  showChats();
});

const isNarrow = matchMedia("(max-width: 60rem)");
const fold = () => (byId("chats-panel").open = !isNarrow.matches);
isNarrow.addEventListener("change", fold);
fold();
