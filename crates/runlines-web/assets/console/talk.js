// The conversation: messages, tool calls, and how a turn ended if not with an answer.
import { argumentList, badge, byId, element, note, sentence, show, unmasked } from "./dom.js";
import { goToFound } from "./found.js";
import { partsOf } from "./progress.js";
import { order, view, wish } from "./view.js";

const ENDINGS = {
  error: ["fail", "Error: "],
  out_of_steps: ["warn", "No answer: "],
  cancelled: ["", "Stopped."],
  interrupted: ["fail", "Interrupted: runlines ended before this turn did."],
  unanswered: ["", "No answer to this message was stored."],
};

const verbatim = (text) => element("div", { className: "verbatim" }, text);
const named = (index, className) => ({ className, ...(index !== null && { id: `m${index}` }) });
const folded = (title, ...content) => element("details", { className: "tool" }, element("summary", {}, ...title), ...content);

const DRAW = {
  instructions: ({ index, text }) => element("div", named(index, "call"), folded(["Instructions"], element("pre", {}, text))),

  user: ({ index, text, attachments }) =>
    element("div", named(index, "bubble user"), note("You"), verbatim(text), ...attachments.map((type) => note(`Attached: ${type}`))),

  agent({ index, text, html, cut }) {
    // The server makes `html` safe.
    const body = html ? element("div", { className: "prose", innerHTML: html }) : verbatim(text);
    const mark = cut && element("p", { className: "cut small" }, sentence(cut));
    return element("div", named(index, "bubble"), note("Agent"), body, mark);
  },

  call({ index, arguments: given, result, work }) {
    const brief = element("span", { className: "clipped brief" }, typeof given?.path === "string" && unmasked(given.path));
    const title = [element("b", {}, unmasked(work.name)), brief, badge(work.status)];
    const fold = folded(title, argumentList(given), result !== null && argumentList({ result }));
    return element("div", named(index, "call"), fold, note(work.note), partsOf(work));
  },

  retrying: ({ failures, error, wait_seconds }) =>
    element("p", { className: "notice warn verbatim" }, `Attempt ${failures} failed. Trying again after ${Math.ceil(wait_seconds)} s: ${error}`),

  no_answer({ standing, error, can_retry }) {
    const [tone, words] = ENDINGS[standing];
    const retry = can_retry && element("button", { className: "retry", disabled: !!view.offline }, "Retry");
    return element("div", { className: `notice ending ${tone}` }, verbatim(words + (error ?? "")), retry);
  },
};

function emptyLine() {
  if (view.chat === undefined) return [];
  if (!wish.chat || view.chat) return [element("p", { className: "muted" }, "Ask the agent something. Its tool calls and plans show as it works.")];
  return [element("p", { className: "notice warn" }, "This chat was deleted, or is not in this folder. A message that you send here starts a new chat.")];
}

/** The first `keep` entries are drawn already. */
export function showTalk(keep) {
  const scroller = document.querySelector(".talk-scroll");
  const { scrollTop, scrollHeight } = scroller;
  const drawn = view.entries.slice(keep).map((entry) => DRAW[entry.kind](entry));
  show(byId("talk"), view.entries.length ? drawn : emptyLine(), keep);
  // The column is measured from its end, so what grows there would push a reader further up.
  if (scrollTop < -4) scroller.scrollTop = scrollTop - (scroller.scrollHeight - scrollHeight);
  goToFound();
}

byId("talk").addEventListener("click", ({ target, detail }) => {
  if (!target.matches(".retry") || detail > 1) return;
  byId("message").focus();
  order("retry");
});
