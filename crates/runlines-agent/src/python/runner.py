"""Calls the function under test, once for each request."""

import os
from typing import Any

from prelude import Channel, describe, find, plain
from runner_turn import TURNS, Turn, watch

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


class OwnProcess:
    """Where a runner lives unless the user's program hosts it, with the same methods."""

    failures: Any = Exception
    loop: Any = None

    def find(self, name: str) -> Any:
        return find(name)

    def set_variables(self, variables: dict[str, str]) -> None:
        os.environ.update(variables)

    def note_failure(self, error: BaseException) -> None:
        pass

    def finish(self, awaitable: Any) -> Any:
        # One loop for the worker's life, since async clients are bound to their first.
        if self.loop is None:
            import asyncio

            self.loop = asyncio.new_event_loop()
            asyncio.set_event_loop(self.loop)
        return self.loop.run_until_complete(awaitable)


class Runner:
    def __init__(self, start: dict[str, Any], home: OwnProcess) -> None:
        self.home, self.mocks, self.routes = home, start["mocks"], start["routes"]
        watch(start["watchers"])
        self.functions = {name: home.find(name) for name in start["functions"]}
        for name, function in self.functions.items():
            if not callable(function):
                raise TypeError(f"{name} is not a function")

    def call(self, request: dict[str, Any]) -> dict[str, Any]:
        if "describe" in request:
            return {"text": first_parameter(self.functions[request["describe"]])}
        self.home.set_variables(dict(request["env"]))
        turn = Turn(self.routes)
        TURNS.of_context.set(turn)
        TURNS.open.add(turn)
        pieces: list[Any] = []
        try:
            return self.answer(self.functions[request["function"]], request["input"], turn, pieces)
        except self.home.failures as error:
            self.home.note_failure(error)
            answer = failure(error)
            answer["error"]["seen"] = turn.watched("".join(map(str, pieces)))
            return answer
        finally:
            TURNS.open.discard(turn)

    def answer(self, function: Any, given: Any, turn: Turn, pieces: list[Any]) -> dict[str, Any]:
        """What the function yields is put in `pieces`, which outlasts an exception."""
        mocks = MockToolkit(self.mocks).arguments_for(function) if self.mocks else {}
        result = function(given, **mocks)
        if hasattr(result, "__await__"):
            result = self.home.finish(result)
        if hasattr(result, "__anext__"):
            self.home.finish(collect(result, pieces))
            result = "".join(pieces)
        elif hasattr(result, "__next__"):
            pieces.extend(result)
            result = "".join(pieces)
        if isinstance(result, str):
            return turn.answer(result)
        document = result if isinstance(result, dict) else plain(result)
        if isinstance(document, dict) and "spans" in document:
            return {"trace": document}
        what = "None" if result is None else f"a value of type {type(result).__name__}"
        message = f"the function returned {what}; return the reply as text, or a trace"
        seen = turn.watched("" if result is None else str(result))
        return {"error": {"message": message, "passing": False, "seen": seen}}


def first_parameter(function: Any) -> str:
    import inspect

    parameters = inspect.signature(function).parameters.values()
    return next((str(p.replace(default=p.empty)) for p in parameters), "")


async def collect(stream: Any, pieces: list[Any]) -> None:
    async for piece in stream:
        pieces.append(piece)


def failure(error: BaseException) -> dict[str, Any]:
    names = [kind.__name__ for kind in type(error).__mro__]
    passing = any(word in name for name in names for word in PASSING_TROUBLE)
    return {"error": {"message": describe(error), "passing": passing}}


def serve(channel: Channel, first: dict[str, Any], home: OwnProcess) -> None:
    try:
        runner = Runner(first["params"], home)
    except Exception as error:
        channel.send(failure(error))
        return
    channel.send({"text": "ready"})
    for request in channel:
        try:
            channel.send(runner.call(request))
        except home.failures as error:
            home.note_failure(error)
            channel.send(failure(error))


def main(channel: Channel, first: dict[str, Any]) -> None:
    serve(channel, first, OwnProcess())


def hosted(channel: Channel, first: dict[str, Any], home: Any) -> None:
    TURNS.is_shared = True
    serve(channel, first, home)
