export const byId = (id) => document.getElementById(id);

/** An element. Strings among its children become text, never markup. */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

const TONES = {
  ok: "pass",
  completed: "pass",
  error: "fail",
  failed: "fail",
  timeout: "fail",
  running: "warn",
  retrying: "warn",
};

export const badge = (status) =>
  element("span", { className: `badge ${TONES[status] ?? ""}` }, status);

export const note = (text) => text && element("p", { className: "muted small" }, text);

/** Spells out the characters that could make a call look like another. */
export const unmasked = (text) =>
  text.replace(/[^\P{C}\n\t]/gu, (hidden) => `\\u{${hidden.codePointAt(0).toString(16)}}`);

/** A call's arguments, each under its name, so that code reads as code. */
export function argumentList(given) {
  const pairs = given?.constructor === Object ? Object.entries(given) : [["arguments", given]];
  const shown = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));
  const rows = pairs.flatMap(([name, value]) => [
    element("dt", {}, unmasked(name)),
    element("dd", {}, element("pre", {}, unmasked(shown(value)))),
  ]);
  return element("dl", { className: "arguments" }, ...rows);
}

/** The server's JSON reply. One that contains an error is thrown. */
export async function ask(method, path, body) {
  const headers = { "content-type": "application/json" };
  const reply = await (await fetch(path, { method, headers, body: JSON.stringify(body) })).json();
  if (reply.error) throw new Error(reply.error);
  return reply;
}
