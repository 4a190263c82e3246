// The call that waits for approval.
import { argumentList, byId, show, unmasked } from "./dom.js";
import { askerOf } from "./progress.js";
import { order, view } from "./view.js";

const panel = byId("approval");

function termsOf(question) {
  if (view.chat.is_elsewhere) return "Answer in the runlines process that runs this turn.";
  const seconds = question.patience_seconds;
  return seconds ? `A script began this turn, so no answer in ${seconds} s refuses it.` : "It waits until you answer.";
}

export function showApproval() {
  const question = !view.offline && view.chat?.approval;
  const isNew = panel.dataset.id !== String(question?.approval_id);
  // A second press of a key must not answer a question that was not read.
  if (isNew && panel.contains(document.activeElement)) byId("message").focus();
  panel.hidden = !question;
  panel.dataset.id = question?.approval_id;
  if (!question) return;
  byId("approval-asker").textContent = askerOf(question);
  byId("approval-tool").textContent = unmasked(question.tool);
  byId("approval-terms").textContent = termsOf(question);
  byId("approval-always").textContent = `Allow every ${unmasked(question.tool)} in this chat`;
  for (const button of panel.querySelectorAll("button")) button.hidden = view.chat.is_elsewhere;
  if (!isNew) return;
  show(byId("approval-call"), [argumentList(question.arguments)]);
  byId("approval-call").scrollTop = 0;
}

panel.addEventListener("click", ({ target, detail }) => {
  // The second click of a double click could land on the next call's button.
  if (!target.dataset.approval || detail > 1) return;
  order("approve", { approval_id: +panel.dataset.id, approval: target.dataset.approval });
});
