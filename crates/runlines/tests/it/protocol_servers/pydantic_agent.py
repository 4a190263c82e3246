"""One Pydantic AI agent, served over AG-UI, the AI SDK's stream, plain HTTP and a WebSocket."""

import sys
import uuid

import script
import uvicorn
from fastapi import FastAPI, Request, WebSocket
from pydantic import BaseModel
from pydantic_ai import Agent, DeferredToolRequests
from pydantic_ai.models.function import DeltaToolCall, FunctionModel
from pydantic_ai.ui.ag_ui import AGUIAdapter
from pydantic_ai.ui.vercel_ai import VercelAIAdapter


async def stream(messages, info):
    parts = [part for message in messages for part in message.parts]
    said = [part.content for part in parts if part.part_kind == "user-prompt"]
    result = parts[-1].content if parts[-1].part_kind == "tool-return" else None
    words, tool = script.reply(said, result)
    yield words[:4]
    yield words[4:]
    if tool:
        yield {1: DeltaToolCall(name=tool, json_args='{"ord', tool_call_id=uuid.uuid4().hex)}
        yield {1: DeltaToolCall(json_args='er": 7}')}


model = FunctionModel(stream_function=stream, model_name=script.MODEL)
agent = Agent(model, output_type=[str, DeferredToolRequests])
app = FastAPI()


@agent.tool_plain
def lookup(order: int):
    return "shipped"


@agent.tool_plain(requires_approval=True)
def refund(order: int):
    return "refunded"


@app.post("/agent")
async def ag_ui(request: Request):
    return await AGUIAdapter.dispatch_request(request, agent=agent, include_usage=True)


@app.post("/api/chat")
async def ai_sdk(request: Request):
    return await VercelAIAdapter.dispatch_request(request, agent=agent, sdk_version=6)


class Question(BaseModel):
    question: str
    conversation_id: str


histories = {}


@app.post("/ask")
async def ask(asked: Question):
    history = histories.get(asked.conversation_id)
    async with agent.run_stream(asked.question, message_history=history) as run:
        answer = await run.get_output()
    histories[asked.conversation_id] = run.all_messages()
    return {"data": {"answer": answer}}


@app.websocket("/ws")
async def socket(connection: WebSocket):
    await connection.accept()
    await connection.send_json({"type": "token", "text": "Welcome!"})
    await connection.send_json({"type": "done"})
    history = None
    async for sent in connection.iter_json():
        async with agent.run_stream_events(sent["text"], message_history=history) as events:
            async for event in events:
                if event.event_kind == "agent_run_result":
                    history = event.result.all_messages()
                elif told := in_own_format(event):
                    await connection.send_json(told)
        await connection.send_json({"type": "done"})


def in_own_format(event):
    if event.event_kind == "part_start" and event.part.part_kind == "text":
        return {"type": "token", "text": event.part.content}
    if event.event_kind == "part_delta" and event.delta.part_delta_kind == "text":
        return {"type": "token", "text": event.delta.content_delta}
    if event.event_kind == "function_tool_call":
        call = event.part
        return dict(type="tool_call", id=call.tool_call_id, name=call.tool_name, args=call.args)
    if event.event_kind == "function_tool_result":
        return {"type": "tool_result", "id": event.tool_call_id, "output": event.part.content}


uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="critical")
