"""What each Python worker needs: a private channel, and the user's objects by name."""

from __future__ import annotations

import importlib
import json
import os
import sys
import traceback
from collections.abc import Iterator
from typing import Any


def plain(value: Any) -> Any:
    """A stand-in for what JSON cannot contain."""
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    return str(value)


class Channel:
    """JSON lines to and from runlines."""

    def __init__(self, requests: Any, replies: Any) -> None:
        self.requests, self.replies = requests, replies
        self.encoder = json.JSONEncoder(default=plain, ensure_ascii=False, skipkeys=True)

    @classmethod
    def of_stdio(cls) -> Channel:
        """From here on the user's prints go to stderr, and its reads find nothing."""
        channel = cls(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        return channel

    def __iter__(self) -> Iterator[Any]:
        return (json.loads(line.decode()) for line in self.requests)

    def send(self, document: Any) -> None:
        text = self.encoder.encode(document)
        if "NaN" in text or "Infinity" in text:
            text = self.encoder.encode(json.loads(text, parse_constant=str))
        self.replies.write(text.encode(errors="replace") + b"\n")
        self.replies.flush()


def find(name: str) -> Any:
    """The object named by `module:object` or `module.object`."""
    module, _, path = name.rpartition(":" if ":" in name else ".")
    found: Any = importlib.import_module(module)
    for attribute in path.split("."):
        found = getattr(found, attribute)
    return found


def is_library(path: str) -> bool:
    """Whether the file is Python's or an installed package's, and not the user's own."""
    return "-packages" in path or path.startswith(os.path.dirname(os.__file__))


def describe(error: BaseException) -> str:
    """The exception, and the last line of the user's code that it passed."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename[0] != "<"]
    own = [frame for frame in frames if not is_library(frame.filename)]
    place = "".join(f" ({f.filename}, line {f.lineno})" for f in (own or frames)[-1:])
    return f"{type(error).__name__}: {error}{place}"
