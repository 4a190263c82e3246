// Every page asks for itself again, so it shows what a reload would. It changes only what differs,
// so that focus, scroll, open folds and typed text stay. `data-refresh` makes it ask sooner.
"use strict";

{
  const USUAL_PAUSE = 2000;
  const isAlike = (old, next) => old.nodeName === next.nodeName && kindOf(old) === kindOf(next);
  const kindOf = (node) => node.getAttribute?.("aria-labelledby") ?? node.id;

  const patch = (old, next) => {
    if (old.nodeType !== Node.ELEMENT_NODE) {
      if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
      return;
    }
    for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
      const value = next.getAttribute(name);
      if (name === "open" || old.getAttribute(name) === value) continue;
      if (value === null) old.removeAttribute(name);
      else old.setAttribute(name, value);
    }
    const children = (node) => [...node.childNodes];
    const spare = children(old);
    for (const child of children(next)) {
      const place = child.nodeType === Node.ELEMENT_NODE ? spare.findIndex((own) => isAlike(own, child)) : 0;
      if (spare[place] && isAlike(spare[place], child)) {
        for (const gone of spare.splice(0, place)) gone.remove();
        patch(spare.shift(), child);
      } else {
        old.insertBefore(child, spare[0] ?? null);
      }
    }
    for (const gone of spare) gone.remove();
  };

  const main = document.querySelector("main");
  const trouble = Object.assign(document.createElement("p"), { className: "notice warn trouble", role: "alert" });

  // A label waits in the browser's storage until the server has it, so a restart loses none.
  const unsent = () => Object.keys(preferences).filter((key) => /^\/runs\/[^/]+\/label\/\d+$/.test(key));
  let onward = null;

  const sendLabels = async () => {
    while (unsent().length) {
      const [address] = unsent();
      const label = preferences[address];
      const reply = await ask(`${address}?${new URLSearchParams({ label })}`, { method: "POST", redirect: "manual" });
      // A trial that is gone cannot be labelled, however often one tries.
      if (reply.type !== "opaqueredirect" && reply.status !== 404) throw new Error((await pageOf(reply)).querySelector("main p")?.textContent ?? "");
      if (preferences[address] === label) delete preferences[address];
    }
  };

  const ask = async (address, options) => {
    const reply = await fetch(address, options).catch(() => {
      throw new Error("The server does not answer. This page goes on when it does.");
    });
    if (reply.status === 401) throw new Error("The server was started again. Open the address that it printed in another tab, and this page goes on.");
    return reply;
  };

  const pageOf = async (reply) => new DOMParser().parseFromString(await reply.text(), "text/html");

  const refresh = async () => {
    const reply = await ask(location.href);
    if (reply.redirected) return location.replace(reply.url);
    const page = await pageOf(reply);
    if (!page.querySelector("main")) throw new Error(`The server answers with ${reply.status}.`);
    adapt(page);
    const awaited = location.hash.length > 1 && !document.getElementById(location.hash.slice(1));
    patch(main, page.querySelector("main"));
    document.title = page.title;
    if (awaited) document.getElementById(location.hash.slice(1))?.scrollIntoView();
  };

  const catchUp = async () => {
    try {
      await sendLabels();
      const next = onward;
      onward = null;
      await (next ? location.assign(next) : refresh());
      trouble.remove();
    } catch (error) {
      trouble.textContent = `${unsent().length ? "Your label is not stored yet." : "Not updating."} ${error.message}`;
      if (!trouble.isConnected) main.before(trouble);
    }
  };

  // One at a time, so that an older page never replaces a newer one.
  let last = Promise.resolve();
  const update = () => (last = last.then(catchUp));

  addEventListener("submit", (event) => {
    if (event.defaultPrevented || !event.target.matches(".ballot")) return;
    event.preventDefault();
    const { pathname, searchParams } = new URL(event.submitter.formAction);
    preferences[pathname] = searchParams.get("label");
    onward = searchParams.get("label") === "none" ? null : event.target.querySelector("a").href;
    update();
  });

  addEventListener("visibilitychange", () => document.hidden || update());
  (async () => {
    if (unsent().length) await update();
    for (;;) {
      await new Promise((resolve) => setTimeout(resolve, main.dataset.refresh ?? USUAL_PAUSE));
      if (!document.hidden) await update();
    }
  })();
}
