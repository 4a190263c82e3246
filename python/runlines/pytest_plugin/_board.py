"""A folder through which pytest's processes share runs.

Under xdist no worker knows which tests it will get. So the first to need a suite runs all of its
selected cases, and posts each result here for whichever worker has that test.
"""

from __future__ import annotations

import hashlib
import json
import os
import time
from pathlib import Path
from typing import Any

POLL_SECONDS = 0.01


def _value_in(file: Path) -> Any:
    try:
        return json.loads(file.read_text())
    except FileNotFoundError:
        return None


class Board:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _file(self, kind: str, key: tuple[str, ...]) -> Path:
        return self.folder / f"{kind}-{hashlib.sha256(json.dumps(key).encode()).hexdigest()}"

    def post(self, kind: str, *key: str, value: Any = True) -> None:
        file = self._file(kind, key)
        part = file.with_name(f".{file.name}.{os.getpid()}")
        part.write_text(json.dumps(value))
        part.replace(file)

    def read(self, kind: str, *key: str) -> Any:
        return _value_in(self._file(kind, key))

    def all(self, kind: str) -> list[Any]:
        # Another process may remove a file after it is listed.
        values = map(_value_in, self.folder.glob(f"{kind}-*"))
        return [value for value in values if value is not None]

    def remove(self, kind: str, *key: str) -> None:
        self._file(kind, key).unlink(missing_ok=True)

    def claim(self, *key: str) -> bool:
        """True for the first process to ask, and for no other."""
        try:
            self._file("claim", key).touch(exist_ok=False)
        except FileExistsError:
            return False
        return True

    def pause(self) -> None:
        time.sleep(POLL_SECONDS)
