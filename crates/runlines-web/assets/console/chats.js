// The left panel: the stored chats, or what a search found in them.
import { badge, byId, element, note, show } from "./dom.js";
import { ROWS, view, want, wish } from "./view.js";

const MARKED = ["waiting", "running", "error", "interrupted", "out_of_steps"];
const SPEAKERS = { system: "Instructions", user: "You", assistant: "Agent", tool: "Tool" };
const when = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const titleOf = (chat) => chat.title || "Untitled";

export function addressOf(chat, query) {
  const given = Object.entries({ chat, q: query }).filter(([, value]) => value);
  return `/console${given.length ? "?" : ""}${new URLSearchParams(given)}`;
}

function link(chat, query, ...content) {
  const made = element("a", { href: addressOf(chat.id, query) }, ...content);
  if (chat.id === wish.chat) made.setAttribute("aria-current", "page");
  return made;
}

function storedRow(chat) {
  const title = element("p", { className: "clipped" }, titleOf(chat));
  const mark = MARKED.includes(chat.standing) && badge(chat.standing);
  return element("li", {}, link(chat, "", title, element("div", { className: "line" }, note(when.format(chat.updated_at * 1000)), mark)));
}

// The server escapes a snippet and a marked title, and adds only <mark>.
function foundRow(chat) {
  const { query } = view.found;
  const title = element("strong", chat.marked_title ? { innerHTML: chat.marked_title } : { textContent: titleOf(chat) });
  const hits = chat.hits.map(({ index, role, snippet }) => {
    const speaker = element("span", { className: "muted" }, `${SPEAKERS[role]}: `);
    const href = `${addressOf(chat.id, query)}#m${index}`;
    return element("a", { className: "hit small", href }, speaker, element("span", { innerHTML: snippet }));
  });
  return element("li", {}, link(chat, query, title), ...hits);
}

export function showChats() {
  if (!view.chats) return;
  const { rows, has_more } = view.found ?? view.chats;
  const none = element("li", {}, note(view.found ? "No title or message has these words." : "No chats yet."));
  show(byId("chats"), rows.length ? rows.map(view.found ? foundRow : storedRow) : [none]);
  byId("more-chats").hidden = !has_more;
  // The list may be folded, or show a search.
  const waiting = view.chats.rows.filter((chat) => chat.standing === "waiting").length;
  Object.assign(byId("waiting-chats"), { textContent: `${waiting} waiting`, hidden: !waiting || !!view.offline });
}

byId("search").value = wish.query;
byId("search").addEventListener("input", ({ target }) => {
  want({ query: target.value, rows: ROWS });
  history.replaceState(null, "", addressOf(wish.chat, wish.query));
});
byId("more-chats").addEventListener("click", () => want({ rows: wish.rows + ROWS }));

const isNarrow = matchMedia("(max-width: 60rem)");
const fold = () => (byId("chats-panel").open = !isNarrow.matches);
isNarrow.addEventListener("change", fold);
addEventListener("hashchange", fold);
fold();
