// What the tests with random actions share. `SEED` and `STEPS` make them play other and more.
export const SEED = Number(process.env.SEED ?? 1);
export const stepCount = (usual) => Number(process.env.STEPS ?? usual);

let state = SEED * 7919;
export const below = (count) => (state = (state * 48271) % 2147483647) % count;
export const oneOf = (items) => items[below(items.length)];

/** Without what only the reader changes. */
export const content = (page) =>
  page.evaluate(() => {
    const main = document.querySelector("main").cloneNode(true);
    for (const fold of main.querySelectorAll("details")) fold.open = false;
    for (const panel of main.querySelectorAll("#approval[hidden]")) panel.replaceChildren();
    const show = (node) => node.nodeValue ?? `<${node.nodeName} ${[...node.attributes].map((a) => `${a.name}=${a.value}`).sort()}>${[...node.childNodes].map(show).join("")}</>`;
    return [document.title, !!document.querySelector(".trouble"), ...show(main).split("\n")];
  });
