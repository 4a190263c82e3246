// Going to the message that a search found, and to the words in it.
import { byId } from "./dom.js";
import { wish } from "./view.js";

let isAwaited = true;

function rangesIn(entry) {
  const escaped = (word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const words = wish.query.split(/\s+/).filter(Boolean).map(escaped);
  const ranges = [];
  const texts = document.createTreeWalker(entry, NodeFilter.SHOW_TEXT);
  while (words.length && texts.nextNode()) {
    if (!texts.currentNode.parentElement.closest(".verbatim, .prose, pre")) continue;
    for (const { 0: word, index } of texts.currentNode.data.matchAll(new RegExp(words.join("|"), "giu"))) {
      const range = new Range();
      range.setStart(texts.currentNode, index);
      range.setEnd(texts.currentNode, index + word.length);
      ranges.push(range);
    }
  }
  return ranges;
}

/** Once for each link that is followed. The message arrives after the page, so the browser cannot do it. */
export function goToFound() {
  const entry = /^#m\d+$/.test(location.hash) && byId(location.hash.slice(1));
  byId("talk").querySelector(".target")?.classList.remove("target");
  if (!entry) return CSS.highlights?.delete("found");
  entry.classList.add("target");
  if (!isAwaited) return;
  isAwaited = false;
  entry.querySelector("details")?.setAttribute("open", "");
  const ranges = rangesIn(entry);
  CSS.highlights?.set("found", new Highlight(...ranges));
  const scroller = document.querySelector(".talk-scroll");
  const { top, height } = scroller.getBoundingClientRect();
  scroller.scrollTop += (ranges[0] ?? entry).getBoundingClientRect().top - top - height / 3;
}

function goAgain() {
  isAwaited = true;
  goToFound();
}

addEventListener("hashchange", goAgain);
byId("chats").addEventListener("click", ({ target }) => target.closest("a")?.href === location.href && setTimeout(goAgain));
