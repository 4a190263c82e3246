import { ask, byId, element, note } from "./dom.js";

export const tellOfPlugins = (text) => (byId("plugin-news").textContent = text);

/** Whether it worked. The socket tells of the change itself. */
async function change(method, path, body) {
  tellOfPlugins("Working…");
  try {
    return (await ask(method, `/api/plugins/${path}`, body)).ok;
  } catch (why) {
    tellOfPlugins(why.message);
    return false;
  }
}

function row({ name, source_path, tools, hooks, warnings }) {
  const button = (verb, onclick) => element("button", { ariaLabel: `${verb} ${name}`, onclick }, verb);
  const buttons = [
    button("Reload", () => change("POST", "reload", { name })),
    button("Unload", () => change("DELETE", encodeURIComponent(name))),
  ];
  return element(
    "div",
    {},
    element("div", { className: "line" }, element("strong", {}, name), ...buttons),
    note(`${source_path}: ${[...tools, ...hooks].join(", ")}`),
    ...warnings.map((warning) => note(`Warning: ${warning}`)),
  );
}

export async function showPlugins() {
  const { plugins } = await ask("GET", "/api/plugins");
  byId("plugins").replaceChildren(...plugins.map(row));
}

byId("load-plugin").addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  if (await change("POST", "load", { path: form.elements.path.value.trim() })) form.reset();
});
