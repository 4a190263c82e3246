// A shop's support agent: a tool loop on the OpenAI SDK, with a line of JSON in and one out.
const readline = require("node:readline");
const OpenAI = require("openai");

const MODEL = process.env.MODEL ?? "gpt-5.4-mini";
const PROMPT = "You answer questions about orders. Look an order up before you speak of it. Be brief.";
const TOOL = {
  type: "function",
  function: {
    name: "order_status",
    description: "Gives the status of an order.",
    parameters: { type: "object", properties: { order: { type: "integer" } }, required: ["order"] },
  },
};

const client = new OpenAI();
const messages = [{ role: "system", content: PROMPT }];

function orderStatus({ order }) {
  return `order ${order} is ${order % 2 ? "delayed" : "shipped"}`;
}

async function answer(query) {
  messages.push({ role: "user", content: query });
  for (let step = 0; step < 5; step++) {
    const completion = await client.chat.completions.create({ model: MODEL, messages, tools: [TOOL] });
    const reply = completion.choices[0].message;
    messages.push(reply);
    if (!reply.tool_calls?.length) return reply.content ?? "";
    for (const call of reply.tool_calls) {
      const content = orderStatus(JSON.parse(call.function.arguments));
      messages.push({ role: "tool", tool_call_id: call.id, content });
    }
  }
  return "Sorry, I could not find that out.";
}

async function main() {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    console.log(JSON.stringify({ reply: await answer(JSON.parse(line).message) }));
  }
}

main();
