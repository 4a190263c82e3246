// A page with `data-refresh` asks for itself again, and changes only what differs, so that focus,
// scroll, open folds and typed text stay.
"use strict";

{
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
  const offline = Object.assign(document.createElement("span"), { className: "badge warn", role: "status", textContent: "Not updating" });

  const refresh = async () => {
    const reply = await fetch(location.href);
    if (!reply.ok) throw new Error(reply.statusText);
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    showLocalTimes(page);
    const awaited = location.hash.length > 1 && !document.getElementById(location.hash.slice(1));
    patch(main, page.querySelector("main"));
    document.title = page.title;
    if (awaited) document.getElementById(location.hash.slice(1))?.scrollIntoView();
  };

  (async () => {
    while (main.dataset.refresh) {
      await new Promise((resolve) => setTimeout(resolve, main.dataset.refresh));
      if (document.hidden) continue;
      await refresh().then(() => offline.remove(), () => document.querySelector(".top").append(offline));
    }
  })();
}
