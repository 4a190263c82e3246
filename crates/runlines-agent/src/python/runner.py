"""Calls the function under test, once for each request."""

import os
from typing import Any

from prelude import Channel, describe, find, plain

PASSING_TROUBLE = ("Connection", "Timeout", "RateLimit")


class MockTool:
    """A tool of a legacy suite's `mocks` file, with the methods that AgentCI's have."""

    def __init__(self, name: str, responses: dict[str, Any]) -> None:
        self.name, self.responses = name, responses
        self.scenario, self.call_count = "default", 0

    def set_scenario(self, scenario: str) -> None:
        self.scenario = scenario

    def call(self, **arguments: Any) -> Any:
        self.call_count += 1
        return self.responses.get(self.scenario, self.responses.get("default"))


class MockToolkit:
    def __init__(self, mocks: dict[str, Any]) -> None:
        self.tools = {name: MockTool(name, responses or {}) for name, responses in mocks.items()}

    def get(self, name: str) -> MockTool:
        return self.tools[name]

    def set_all_scenarios(self, scenario: str) -> None:
        for tool in self.tools.values():
            tool.set_scenario(scenario)

    def arguments_for(self, function: Any) -> dict[str, Any]:
        import inspect

        wanted = inspect.signature(function).parameters
        if "tools" in wanted:
            return {"tools": self.tools}
        return {"toolkit": self} if "toolkit" in wanted else {}


class Runner:
    def __init__(self, start: dict[str, Any]) -> None:
        self.mocks = start["mocks"]
        self.functions = {name: find(name) for name in start["functions"]}
        for name, function in self.functions.items():
            if not callable(function):
                raise TypeError(f"{name} is not a function")
        self.loop: Any = None

    def call(self, request: dict[str, Any]) -> dict[str, Any]:
        for name, value in request["env"]:
            os.environ[name] = value
        function = self.functions[request["function"]]
        mocks = MockToolkit(self.mocks).arguments_for(function) if self.mocks else {}
        result = function(request["input"], **mocks)
        if hasattr(result, "__await__"):
            result = self.finish(result)
        elif hasattr(result, "__anext__"):
            result = self.finish(joined(result))
        elif hasattr(result, "__next__"):
            result = "".join(result)
        if isinstance(result, str):
            return {"text": result}
        if result is None:
            return {"error": {"message": "the function returned None", "passing": False}}
        document = result if isinstance(result, dict) else plain(result)
        if isinstance(document, dict) and "spans" in document:
            return {"trace": document}
        return {"text": str(result)}

    def finish(self, awaitable: Any) -> Any:
        # One loop for the worker's life, since async clients are bound to their first.
        if self.loop is None:
            import asyncio

            self.loop = asyncio.new_event_loop()
            asyncio.set_event_loop(self.loop)
        return self.loop.run_until_complete(awaitable)


async def joined(pieces: Any) -> str:
    return "".join([piece async for piece in pieces])


def failure(error: BaseException) -> dict[str, Any]:
    names = [kind.__name__ for kind in type(error).__mro__]
    passing = any(word in name for name in names for word in PASSING_TROUBLE)
    return {"error": {"message": describe(error), "passing": passing}}


def serve() -> None:
    channel = Channel()
    requests = iter(channel)
    try:
        runner = Runner(next(requests))
    except Exception as error:
        channel.send(failure(error))
        return
    channel.send({"text": "ready"})
    for request in requests:
        try:
            channel.send(runner.call(request))
        except Exception as error:
            channel.send(failure(error))


serve()
