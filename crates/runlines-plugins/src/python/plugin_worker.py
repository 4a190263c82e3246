"""Serves one plugin over JSON-RPC: its tools as an MCP server would, and its hooks."""

import asyncio
import sys
import threading
from typing import Any

from plugin_compat import loader
from plugin_hooks import Hooks
from plugin_load import SOURCES, Plugin, import_fresh_sources
from plugin_tools import Refusal, as_text
from prelude import Channel, describe


class Worker:
    def __init__(self, channel: Channel, plugin: Plugin) -> None:
        self.channel, self.plugin = channel, plugin
        self.hooks = Hooks(plugin.hooks)
        self.running: dict[Any, asyncio.Task[None]] = {}

    async def serve(self, first: dict[str, Any]) -> None:
        loop, closed = asyncio.get_running_loop(), asyncio.Event()

        def read() -> None:
            for message in self.channel:
                loop.call_soon_threadsafe(self.take, message)
            loop.call_soon_threadsafe(closed.set)

        self.take(first)
        threading.Thread(target=read, daemon=True).start()
        await closed.wait()
        for task in self.running.values():
            task.cancel()
        await self.hooks.run("harness_shutdown")

    def take(self, message: dict[str, Any]) -> None:
        if "id" in message:
            task = self.running[message["id"]] = asyncio.ensure_future(self.answer(message))
            task.add_done_callback(lambda _: self.running.pop(message["id"]))
        elif cancelled := self.running.get(message["params"]["requestId"]):
            cancelled.cancel()

    async def answer(self, request: dict[str, Any]) -> None:
        try:
            result = await self.handle(request["method"], request["params"])
            self.channel.send({"id": request["id"], "result": result})
        # A tool's `sys.exit()` must not end the calls beside it.
        except BaseException as error:  # noqa: BLE001
            self.channel.send(failure(request, error))

    async def handle(self, method: str, params: dict[str, Any]) -> Any:
        if method == "plugin/load":
            return await self.start()
        if method == "tools/list":
            return {"tools": [tool.listing for tool in self.plugin.tools]}
        if method == "tools/call":
            tool = next(t for t in self.plugin.tools if t.listing["name"] == params["name"])
            text = as_text(await tool.call(params["arguments"]))
            return {"content": [{"type": "text", "text": text}]}
        return await getattr(self.hooks, method.removeprefix("hooks/"))(params["value"])

    async def start(self) -> dict[str, Any]:
        plugin = self.plugin
        await self.hooks.run("harness_initialized")
        plugin.tools += await self.hooks.tools()
        if not plugin.tools and not plugin.hooks:
            raise Refusal("it has no tools or hooks\nhint: define a function with a public name")
        hooks = list(plugin.hooks)
        return {"name": plugin.name, "hooks": hooks, "warnings": plugin.warnings, "files": SOURCES}


def failure(request: dict[str, Any], error: BaseException) -> dict[str, Any]:
    message = str(error) if isinstance(error, Refusal) else describe(error)
    return {"id": request["id"], "error": {"code": -32603, "message": message}}


def main(channel: Channel, request: dict[str, Any]) -> None:
    sys.meta_path.append(loader)
    import_fresh_sources()
    # No loop runs yet, so the user's module may call `asyncio.run` as it is imported.
    try:
        worker = Worker(channel, Plugin(request["params"]["reference"], request["params"]["dir"]))
    except BaseException as error:  # noqa: BLE001
        channel.send(failure(request, error))
        return
    asyncio.run(worker.serve(request))


def hosted(channel: Channel, request: dict[str, Any], home: Any) -> None:
    """In the user's own program, whose way of importing must stay as it is."""
    reference = request["params"]["reference"]
    try:
        worker = Worker(channel, Plugin(reference, "", home.find(reference)))
    except Exception as error:
        channel.send(failure(request, error))
        return
    asyncio.run_coroutine_threadsafe(worker.serve(request), home.loop).result()
