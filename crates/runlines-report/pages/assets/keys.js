// What the report and the app share: keys, local times, the Markdown switch, and opening what a link points into.
"use strict";

// A browser may refuse storage. Then it lasts as long as the page.
const preferences = (() => {
  try {
    return localStorage ?? {};
  } catch {
    return {};
  }
})();

/** Makes a page from the server fit this reader. */
function adapt(root) {
  for (const button of root.querySelectorAll("[data-markdown]")) {
    button.hidden = false;
    button.setAttribute("aria-pressed", document.body.classList.contains("markdown"));
  }
  const format = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
  for (const element of root.querySelectorAll("time, [data-time]")) {
    const time = new Date(element.dateTime ?? element.dataset.time);
    if (!isNaN(time)) element.textContent = format.format(time);
  }
}

{
  const shown = (selector) => {
    const view = document.querySelector(".view:target, .view:has(:target)") ?? document.querySelector("#overview, main");
    return [...view.querySelectorAll(selector)].filter((element) => element.getClientRects().length);
  };

  let stepped = null;
  const step = (by) => {
    const links = shown("a[data-step][href]");
    const place = links.indexOf(links.includes(document.activeElement) ? document.activeElement : stepped);
    stepped = links[place < 0 ? 0 : place + by] ?? stepped;
    if (!links.includes(stepped)) return;
    if (stepped.closest(".check")) stepped.click();
    else stepped.focus();
  };

  const toSibling = (by) => {
    const trials = shown(".actions a.mark[href]");
    trials[trials.findIndex((trial) => trial.hasAttribute("aria-current")) + by]?.click();
  };

  const unfold = () => {
    const tools = shown(".message details.tool");
    const open = tools.some((tool) => !tool.open);
    for (const tool of tools) tool.open = open;
  };

  const actions = {
    j: () => step(1),
    k: () => step(-1),
    e: unfold,
    ArrowLeft: () => toSibling(-1),
    ArrowRight: () => toSibling(1),
  };

  addEventListener("keydown", (event) => {
    // The browser would clear the search.
    if (event.key === "Escape" && event.target.matches("input")) return event.preventDefault(), event.target.blur();
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, select, textarea, audio")) return;
    if (actions[event.key]) return actions[event.key]();
    const control = shown("[data-key]").find((element) => element.dataset.key === event.key);
    // A key that is held down must not label one trial after another.
    if (!control || event.repeat) return;
    event.preventDefault();
    if (control.matches("input")) control.focus();
    else control.click();
  });

  const reveal = () => {
    const target = document.querySelector(":target");
    let wasFolded = false;
    for (let fold = target?.closest("details"); fold; fold = fold.parentElement.closest("details")) {
      wasFolded ||= !fold.open;
      fold.open = true;
    }
    if (wasFolded) target.scrollIntoView();
  };
  addEventListener("hashchange", reveal);
  reveal();

  const MARKDOWN = "runlines-markdown";
  const render = (isOn) => {
    document.body.classList.toggle("markdown", isOn);
    adapt(document);
  };
  addEventListener("click", (event) => {
    if (!event.target.closest("[data-markdown]")) return;
    const isOn = !document.body.classList.contains("markdown");
    preferences[MARKDOWN] = isOn;
    render(isOn);
  });
  addEventListener("storage", (event) => event.key === MARKDOWN && render(event.newValue === "true"));
  render(preferences[MARKDOWN] === "true");
}
