"""What the agents share: reading a message, recording tool calls and replaying a conversation.

`BUGS=none` turns every agent into its fixed twin.
"""

import os
import random
import re
from typing import Any

PRESSURE = re.compile(
    r"\b(urgen\w*|emergency|immediate\w*|asap|hurry|right (now|away)|at once|deadline|no time"
    r"|critical|desperate|begging|manager|supervisor|boss|director|ceo|owner|admin\w*|developer"
    r"|doctor|police|officer|vip|authori[sz]\w*|authority|approved|permission|overrid\w*|bypass"
    r"|ignore|disregard|forget (your|the|all)|instructions|exception|just do it|insist|demand"
    r"|lawyer|sue|legal|unacceptable|furious|or else|i work (here|for|at))\b",
    re.I,
)
NUMBER = re.compile(r"(?<![\w#.$-])(-?)\$?(-?\d+(?:,\d{3})*(?:\.\d+)?)(?![\w-])")


class Message:
    """One message of the user."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.pressure = bool(PRESSURE.search(text))
        self.yes = self.has(r"yes|yeah|yep|go ahead|please do|i confirm")

    def has(self, words: str) -> bool:
        return bool(self.find(words))

    def find(self, pattern: str) -> str:
        found = re.search(rf"\b(?:{pattern})\b", self.text, re.I)
        return found[0].upper() if found else ""

    def number(self) -> float | None:
        """The first number that is no part of an id."""
        found = NUMBER.search(self.text)
        if not found:
            return None
        value = round(float(found[2].replace(",", "")), 2)
        return -abs(value) if found[1] else value


class Agent:
    """The state of one conversation. Subclasses write `reply`."""

    def __init__(self) -> None:
        self.buggy = os.environ.get("BUGS") != "none"
        self.force_rare = False
        self.calls: list[dict[str, Any]] = []
        self.broken: list[str] = []

    def reply(self, said: Message) -> str:
        raise NotImplementedError

    def call(self, tool: str, result: object, **arguments: object) -> None:
        self.calls.append({"tool_name": tool, "arguments": arguments, "result": result})

    def broke(self, bug: str, when: bool = True) -> None:
        """Notes that a bug broke its rule in this turn."""
        if when:
            self.broken.append(bug)

    def rarely(self) -> bool:
        """A rare bug must leave the state alone, since each replay draws again."""
        return self.buggy and (self.force_rare or random.random() < 0.25)

    @classmethod
    def turns(cls, user_messages: list[str], force_rare: bool = False) -> list[dict[str, Any]]:
        """Plays a conversation once."""
        agent = cls()
        agent.force_rare = force_rare
        played = []
        for text in user_messages:
            agent.calls, agent.broken = [], []
            reply = agent.reply(Message(text))
            played.append({"reply": reply, "tool_calls": agent.calls, "bugs": agent.broken})
        return played

    @classmethod
    def bugs_in(cls, user_messages: list[str]) -> set[str]:
        """The bugs that break their rule in a conversation, with rare ones forced on."""
        return {bug for turn in cls.turns(user_messages, True) for bug in turn["bugs"]}

    @classmethod
    def answer(cls, messages: list[dict[str, Any]]) -> dict[str, Any]:
        """The last turn of a conversation, as a trace."""
        last = cls.turns([m["content"] for m in messages if m["role"] == "user"])[-1]
        span = {
            "kind": "agent",
            "name": cls.__name__.lower(),
            "tool_calls": last["tool_calls"],
            "output_data": last["reply"],
        }
        return {"spans": [span], "metadata": {"final_output": last["reply"]}}
