// The benchmark's conversation for promptfoo, whose own simulated user is a hosted service.
// Its llm-rubric check makes the twelfth call.
const { loadApiProvider } = require("promptfoo");

const REPLIES = 4;
const roles = Promise.all(
  ["target", "observer", "tester"].map((name) => loadApiProvider(`openai:chat:${name}`)),
);

async function ask(role, messages) {
  const system = { role: "system", content: "Be brief." };
  const { output, error } = await role.callApi(JSON.stringify([system, ...messages]));
  if (error) throw new Error(error);
  return output;
}

module.exports = class Conversation {
  id() {
    return "conversation";
  }

  async callApi(opening) {
    const [target, observer, tester] = await roles;
    const messages = [{ role: "user", content: opening }];
    const transcript = () => messages.map((each) => `${each.role}: ${each.content}`).join("\n");
    const about = (role) => ask(role, [{ role: "user", content: transcript() }]);
    for (let reply = 1; reply <= REPLIES; reply++) {
      messages.push({ role: "assistant", content: await ask(target, messages) });
      await about(observer);
      if (reply < REPLIES) messages.push({ role: "user", content: await about(tester) });
    }
    return { output: transcript() };
  }
};
