"""An agent on `a2a-sdk` 0.3 or 1.x. It streams at the root, and answers at once under /whole."""

import sys
import uuid
from collections import defaultdict
from importlib.metadata import version

import script
import uvicorn
from a2a import types
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from starlette.applications import Starlette
from starlette.routing import Mount

IS_OLD = version("a2a-sdk").startswith("0.")
PORT = int(sys.argv[1])

if IS_OLD:
    from a2a.server.apps import A2AStarletteApplication
    from a2a.utils import new_task

    text_part, data_part = (lambda text: types.TextPart(text=text)), types.DataPart
else:
    from a2a.helpers import new_data_part
    from a2a.helpers import new_task_from_user_message as new_task
    from a2a.helpers import new_text_part as text_part
    from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes

    def data_part(data, metadata):
        part = new_data_part(data)
        part.metadata.update(metadata)
        return part


class Shop(AgentExecutor):
    said = defaultdict(list)

    async def execute(self, context, event_queue):
        task = context.current_task or new_task(context.message)
        if not context.current_task:
            await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        said = self.said[task.context_id]
        said.append(context.get_user_input())
        if context.current_task:
            is_approved = said[-1].lower().startswith("yes")
            result = await self.call(updater, "refund", "refunded") if is_approved else "denied"
            words, tool = script.reply(said, result)
        else:
            words, tool = script.reply(said, None)
        if tool == "refund":
            question = updater.new_agent_message([text_part("Shall I refund order 7?")])
            return await updater.requires_input(question, **({"final": True} if IS_OLD else {}))
        if tool:
            await updater.start_work(updater.new_agent_message([text_part(words)]))
            words, _ = script.reply(said, await self.call(updater, tool, "shipped"))
        await updater.add_artifact([text_part(words[:4])], "answer")
        await updater.add_artifact([text_part(words[4:])], "answer", append=True)
        await updater.complete()

    async def call(self, updater, name, result):
        """A2A has no form for a call, so it is told as ADK does."""
        call = {"id": uuid.uuid4().hex, "name": name}
        for kind, more in [
            ("call", {"args": {"order": 7}}),
            ("response", {"response": {"result": result}}),
        ]:
            part = data_part(data={**call, **more}, metadata={"adk_type": f"function_{kind}"})
            await updater.start_work(updater.new_agent_message([part]))
        return result

    async def cancel(self, context, event_queue):
        raise NotImplementedError


def routes(path, streaming):
    url = f"http://127.0.0.1:{PORT}{path}/rpc"
    fields = {
        "name": "shop",
        "description": "Answers about orders.",
        "version": "1",
        "capabilities": types.AgentCapabilities(streaming=streaming),
        "default_input_modes": ["text"],
        "default_output_modes": ["text"],
        "skills": [],
    }
    if IS_OLD:
        handler = DefaultRequestHandler(Shop(), InMemoryTaskStore())
        card = types.AgentCard(url=url, **fields)
        return A2AStarletteApplication(card, handler).routes(rpc_url="/rpc")
    interface = types.AgentInterface(url=url, protocol_binding="JSONRPC", protocol_version="1.0")
    card = types.AgentCard(supported_interfaces=[interface], **fields)
    handler = DefaultRequestHandler(Shop(), InMemoryTaskStore(), card)
    return create_agent_card_routes(card) + create_jsonrpc_routes(handler, "/rpc")


app = Starlette(routes=[*routes("", True), Mount("/whole", routes=routes("/whole", False))])
uvicorn.run(app, host="127.0.0.1", port=PORT, log_level="critical")
