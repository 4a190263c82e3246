// An agent on Vercel's AI SDK, with the script of script.py.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { json } from "node:stream/consumers";

const require = createRequire(import.meta.url);
const ai = require("ai");
const { MockLanguageModelV3 } = require("ai/test");
const { z } = require("zod");

function reply(prompt) {
  const said = prompt.filter((m) => m.role === "user").map((m) => m.content[0].text);
  const last = prompt.at(-1);
  if (last.role === "tool") return [`Result: ${last.content.at(-1).output.value ?? "denied"}`];
  if (said.at(-1) === "Crash.") throw new Error("the model is on fire");
  const tool = { Where: "lookup", Refund: "refund", Book: "book" }[said.at(-1).split(" ")[0]];
  return tool ? ["One moment.", tool] : [`You first said: ${said[0]}`];
}

const model = new MockLanguageModelV3({
  async doStream({ prompt }) {
    const [words, toolName] = reply(prompt);
    const call = { type: "tool-call", toolCallId: randomUUID(), toolName, input: '{"order": 7}' };
    const chunks = [
      { type: "reasoning-start", id: "0" },
      { type: "reasoning-delta", id: "0", delta: "a private thought" },
      { type: "reasoning-end", id: "0" },
      { type: "text-start", id: "0" },
      { type: "text-delta", id: "0", delta: words.slice(0, 4) },
      { type: "text-delta", id: "0", delta: words.slice(4) },
      { type: "text-end", id: "0" },
      ...(toolName ? [call] : []),
      {
        type: "finish",
        finishReason: { unified: toolName ? "tool-calls" : "stop" },
        usage: { inputTokens: { total: 100 }, outputTokens: { total: 10 } },
      },
    ];
    return { stream: ai.simulateReadableStream({ chunks }) };
  },
});

const inputSchema = z.object({ order: z.number() });
const tools = {
  lookup: ai.tool({ inputSchema, execute: async () => "shipped" }),
  refund: ai.tool({ inputSchema, needsApproval: true, execute: async () => "refunded" }),
  // Without `execute`, the page gives the result.
  book: ai.tool({ inputSchema }),
};

createServer(async (request, response) => {
  if (request.method !== "POST" || request.url !== "/api/chat") return response.writeHead(404).end();
  const messages = await ai.validateUIMessages({ messages: (await json(request)).messages, tools });
  const result = ai.streamText({
    model,
    tools,
    messages: await ai.convertToModelMessages(messages),
    stopWhen: ai.stepCountIs(5),
    onError() {},
  });
  result.pipeUIMessageStreamToResponse(response, {
    onError: (error) => error.message,
    messageMetadata: ({ part }) =>
      part.type === "finish" ? { totalUsage: part.totalUsage, model: "gpt-4o-mini" } : undefined,
  });
}).listen(Number(process.argv[2]), "127.0.0.1");
