// The server's view of what is stored. All that the page shows of chats and plugins comes from here.
import { ask, complain, sentence, storage } from "./dom.js";

const REFUSED = 1008;
export const ROWS = 50;
/** The viewer's key, so that one switch holds for both. */
export const MARKDOWN = "runlines-markdown";

const address = new URLSearchParams(location.search);
export const wish = {
  chat: address.get("chat") || null,
  query: address.get("q") ?? "",
  rows: ROWS,
  markdown: storage("localStorage")[MARKDOWN] === "true",
};

/** `chat` is undefined until the server has told, and null if there is none. */
export const view = { chat: undefined, entries: [], chats: null, found: null, agent: null, trouble: null, offline: null };

let socket;

export function want(more) {
  Object.assign(wish, more);
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(wish));
}

/** `draw` gets the number of entries that have not changed. */
export function follow(draw) {
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/console/view`);
  let isFirst = true;
  socket.onopen = () => want();
  socket.onmessage = ({ data }) => {
    const { talk, ...parts } = JSON.parse(data);
    Object.assign(view, parts, { offline: null });
    const keep = isFirst || !view.chat ? 0 : (talk?.keep ?? view.entries.length);
    view.entries = view.entries.slice(0, keep).concat(talk?.entries ?? []);
    isFirst = false;
    draw(keep);
  };
  socket.onclose = ({ code }) => {
    const why =
      code === REFUSED
        ? "The server was started again. Open the address that it printed in another tab, and this page goes on."
        : "The server does not answer. This page goes on when it does.";
    if (view.offline !== why) {
      view.offline = why;
      draw(0);
    }
    setTimeout(() => follow(draw), 500);
  };
}

/** Has the server do something to the open chat's turn. */
export function order(type, rest) {
  complain(null);
  const asked = ask("POST", "/console/order", { type, session_id: wish.chat, ...rest });
  return asked.catch((why) => complain(sentence(why.message)));
}
