export const byId = (id) => document.getElementById(id);

/** An element. Strings among its children become text, never markup. */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

/** Changes only what differs, so that focus and open folds stay. The first `from` children are left alone. */
export function show(parent, children, from = 0) {
  const old = [...parent.childNodes].slice(from);
  children.forEach((next, place) => (old[place] ? patch(old[place], next) : parent.append(next)));
  old.slice(children.length).forEach((gone) => gone.remove());
}

function patch(old, next) {
  if (old.nodeName !== next.nodeName) return old.replaceWith(next);
  if (!old.attributes) {
    // To add to a text keeps what is selected in it.
    if (next.data.startsWith(old.data)) old.appendData(next.data.slice(old.length));
    else old.data = next.data;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    if (name === "open" || old.getAttribute(name) === value) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  show(old, [...next.childNodes]);
}

const TONES = {
  ok: "pass",
  completed: "pass",
  error: "fail",
  failed: "fail",
  timeout: "fail",
  interrupted: "fail",
  cut_off: "fail",
  running: "accent",
  retrying: "accent",
  waiting: "warn",
};
const UNDER_WAY = ["queued", "waiting", "running", "retrying", "pending"];

export function badge(status) {
  // A page that has lost its server cannot tell what became of work that was under way.
  const shown = UNDER_WAY.includes(status) && document.body.classList.contains("offline") ? "unknown" : status;
  return element("span", { className: `badge ${TONES[shown] ?? ""}` }, shown.replaceAll("_", " "));
}

export const note = (text) => text && element("p", { className: "muted small" }, text);

export const line = (name, status) => element("div", { className: "line" }, element("span", {}, name), badge(status));

export const sentence = (text) => text.replace(/^./, (first) => first.toUpperCase()).replace(/[^.]$/, "$&.");

/** Spells out the characters that could make a call look like another. */
export const unmasked = (text) =>
  text.replace(/[^\P{C}\n\t]/gu, (hidden) => `\\u{${hidden.codePointAt(0).toString(16)}}`);

/** A call's arguments, each under its name, so that code reads as code. No long text can push the path out of sight. */
export function argumentList(given) {
  const pairs = given?.constructor === Object ? Object.entries(given) : [["arguments", given]];
  const texts = pairs.map(([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value, null, 2)]);
  const rank = ([name, text]) => (name === "path" ? 0 : text.length < 80 && !text.includes("\n") ? 1 : 2);
  const rows = texts.sort((a, b) => rank(a) - rank(b)).flatMap(([name, text]) => [
    element("dt", {}, unmasked(name)),
    element("dd", {}, element("pre", {}, unmasked(text))),
  ]);
  return element("dl", { className: "arguments" }, ...rows);
}

/** A browser may refuse storage. Then it lasts as long as the page. */
export function storage(name) {
  try {
    return window[name] ?? {};
  } catch {
    return {};
  }
}

/** The server's JSON reply. One that contains an error is thrown. */
export async function ask(method, path, body) {
  const headers = { "content-type": "application/json" };
  const response = await fetch(path, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("the server does not answer");
  });
  const reply = await response.json();
  if (reply.error) throw new Error(reply.error);
  return reply;
}

/** Says why this tab's last action failed, until its next. */
export function complain(text) {
  Object.assign(byId("complaint"), { textContent: text ?? "", hidden: !text });
}
