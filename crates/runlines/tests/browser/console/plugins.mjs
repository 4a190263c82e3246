import assert from "node:assert/strict";
import { audit } from "../support.mjs";
import { button, has, inConsole, stays } from "./project.mjs";

await inConsole(async (project, page) => {
  const listed = async () => JSON.parse((await project.run("plugin list")).stdout).plugins[0];
  project.write("shop.py", "def price():\n    return 10\n");
  await page.getByLabel("Python file").fill("shop.py");
  await button(page, "Load").click();
  await has(page, "#plugins", /shop\.py: price$/);

  project.write("shop.py", "def price(:\n");
  await stays(page, "#plugins", /shop\.py: price The reload failed\. The old version still runs\. .*SyntaxError/);
  const { reload_error, warnings } = await listed();
  assert.match(reload_error, /SyntaxError/);
  assert.match(warnings[0], /the old version of shop still runs/);
  await audit(page, "console-plugin");

  project.write("shop.py", "def cost():\n    return 12\n");
  await has(page, "#plugins", /shop\.py: cost$/);
  assert.equal((await listed()).reload_error, null);
});
