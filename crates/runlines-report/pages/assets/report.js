// Filters and search in the single file. Without scripts it still shows every case and conversation.
{
  const ROWS_AT_A_TIME = 60;
  const form = document.querySelector(".filters");
  const rows = [...document.querySelectorAll(".grid > li")];
  const more = document.getElementById("list-more");
  const texts = new Map();
  let most = ROWS_AT_A_TIME;

  for (const link of document.querySelectorAll('a[href^="#trial-"], a[href^="#pair-"]')) {
    if (document.getElementById(link.hash.slice(1))) continue;
    link.removeAttribute("href");
    link.title = "Not in this file";
    if (link.hasAttribute("aria-label")) link.role = "img";
  }

  // As the server's search does: in any letter case and typography.
  const fold = (text) =>
    text.normalize("NFKC").toLowerCase().replace(/[‘’‚ʼ]/g, "'").replace(/[“”„]/g, '"').replace(/[\p{Pd}−]/gu, "-").replace(/\p{DI}/gu, "").replace(/\s+/g, " ");

  const textOf = (row) => {
    if (!texts.has(row)) {
      const trials = [...row.querySelectorAll("a.mark[href]")].map((link) => document.getElementById(link.hash.slice(1)));
      const parts = trials.map((trial) => [...trial.querySelectorAll(".message, .note, .side .card")]);
      const join = (own) => [row.dataset.case, ...own.map((part) => part.textContent)].join(" ");
      texts.set(row, [[row.querySelector(".name")], ...parts].map((own) => fold(`${join(own)} ${join(own).replace(/[*_`~]/g, "")}`)));
    }
    return texts.get(row);
  };

  const list = () => {
    const view = form.querySelector("[aria-current]").dataset.show;
    const tag = form.elements.tag?.value;
    const terms = (fold(form.elements.q.value).match(/"[^"]+"|[^\s"]+/g) ?? []).map((term) => term.replaceAll('"', "").trim());
    const matching = rows.filter(
      (row) =>
        (!view || row.dataset.views.split(" ").includes(view)) &&
        (!tag || row.dataset.tags.split("\n").includes(tag)) &&
        (!terms.length || textOf(row).some((text) => terms.every((term) => text.includes(term)))),
    );
    const listed = new Set(matching.slice(0, most));
    for (const row of rows) row.hidden = !listed.has(row);
    more.hidden = listed.size === matching.length;
    more.parentElement.hidden = listed.size === rows.length;
    document.getElementById("listed").textContent = `${listed.size} of ${more.hidden ? rows.length : matching.length} cases`;
  };

  const choose = (view) => {
    for (const tab of form.querySelectorAll("[data-show]")) tab.ariaCurrent = tab.dataset.show === view ? "true" : null;
    list();
  };

  addEventListener("click", (event) => {
    const { show, find } = event.target.closest("[data-show], [data-find]")?.dataset ?? {};
    if (find !== undefined) form.elements.q.value = `"${find}"`;
    if (show !== undefined) event.preventDefault();
    if ((show ?? find) !== undefined) choose(show ?? "");
  });
  more.addEventListener("click", () => {
    most += 5 * ROWS_AT_A_TIME;
    list();
  });
  form.addEventListener("input", list);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.hidden = false;
  list();
}
