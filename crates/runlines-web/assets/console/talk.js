// The middle panel: messages, tool calls, and the call that waits for approval.
import { argumentList, ask, badge, byId, element, unmasked } from "./dom.js";

const talk = byId("talk");
/** The calls that have no result yet, by id. */
const openCalls = new Map();
let draft = null;

const markdownWhenSeen = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    markdownWhenSeen.unobserve(target);
    const rendered = ({ html }) => Object.assign(target, { className: "prose", innerHTML: html });
    // The server makes it safe. If it cannot be asked, the plain text stays.
    ask("POST", "/console/markdown", target.textContent).then(rendered, () => {});
  }
});

function bubble(who, text) {
  const body = element("div", { className: "verbatim" }, text);
  const name = element("p", { className: "muted small" }, who);
  talk.append(element("div", { className: who === "You" ? "bubble user" : "bubble" }, name, body));
  return body;
}

export function clear() {
  talk.replaceChildren();
  openCalls.clear();
  draft = null;
}

export const userSaid = (text) => bubble("You", text);

export function agentWrites(piece) {
  if (piece) (draft ??= bubble("Agent", "")).append(piece);
}

export function dropDraft() {
  draft?.parentElement.remove();
  draft = null;
}

/** Ends the message under way. `text` replaces the pieces that were streamed. */
export function agentSaid(text = draft?.textContent) {
  dropDraft();
  if (text) markdownWhenSeen.observe(bubble("Agent", text));
}

export function folded(title, ...content) {
  const details = element("details", { className: "tool" }, element("summary", {}, ...title));
  details.append(...content);
  talk.append(details);
  return details;
}

export function toolCalled(id, tool, given) {
  agentSaid();
  const title = [element("b", {}, unmasked(tool)), badge("running")];
  openCalls.set(id, folded(title, argumentList(given)));
}

export function toolEnded(id, status, content) {
  const call = openCalls.get(id);
  call?.querySelector(".badge").replaceWith(badge(status));
  if (content) call?.append(argumentList({ result: content }));
  openCalls.delete(id);
}

export function turnEnded() {
  agentSaid();
  for (const id of openCalls.keys()) toolEnded(id, "cut off");
}

export function remark(text) {
  talk.append(element("p", { className: "notice verbatim" }, text));
}

export function askApproval(request) {
  const panel = byId("approval");
  if (!request && panel.contains(document.activeElement)) byId("message").focus();
  panel.hidden = !request;
  if (!request) return;
  panel.dataset.id = request.approval_id;
  byId("approval-tool").textContent = unmasked(request.tool);
  byId("approval-call").replaceChildren(argumentList(request.arguments));
}
