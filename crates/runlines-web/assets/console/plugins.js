import { ask, byId, element, note, show } from "./dom.js";
import { view } from "./view.js";

const NEWS_MILLISECONDS = 4000;
let fading;

/** What came of this tab's own request. The rows say how things stand. */
function tell(text, isBrief) {
  clearTimeout(fading);
  byId("plugin-news").textContent = text;
  if (isBrief) fading = setTimeout(() => tell(""), NEWS_MILLISECONDS);
}

function row({ name, source, tools, hooks, warnings, reload_error }) {
  const button = (verb) => element("button", { name: verb, value: name, ariaLabel: `${verb} ${name}` }, verb);
  const failure = () => [element("strong", {}, "The reload failed. The old version still runs."), element("p", { className: "verbatim" }, reload_error)];
  return element(
    "div",
    {},
    element("div", { className: "line" }, element("strong", {}, name), button("Reload"), button("Unload")),
    note(`${source}: ${[...tools, ...hooks].join(", ")}`),
    reload_error && element("div", { className: "notice fail small" }, ...failure()),
    ...warnings.map((warning) => note(`Warning: ${warning}`)),
  );
}

export function showPlugins() {
  if (!view.agent) return;
  const leftOut = view.agent.warnings.map((why) => element("p", { className: "notice fail small verbatim" }, why));
  show(byId("plugins"), [...view.agent.plugins.map(row), ...leftOut]);
}

byId("plugins").addEventListener("click", ({ target: { name: verb, value: name }, detail }) => {
  // The second click of a double click could land on the next plugin's button.
  if (!verb || detail > 1) return;
  tell("Working…");
  const change = verb === "Reload" ? ask("POST", "/api/plugins/reload", { name }) : ask("DELETE", `/api/plugins/${encodeURIComponent(name)}`);
  change.then(() => tell(`${verb}ed ${name}.`, true), () => tell(`${name} was not ${verb.toLowerCase()}ed.`, true));
});

const form = byId("load-plugin");
form.addEventListener("input", () => tell(""));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  tell("Working…");
  const loading = ask("POST", "/api/plugins/load", { path: form.elements.path.value.trim() });
  loading.then(() => (form.reset(), tell("")), (why) => tell(why.message));
});
