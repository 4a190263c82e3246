"""Finding the binary, and calling it."""

from __future__ import annotations

import functools
import os
import subprocess
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Union

StrPath = Union[str, "os.PathLike[str]"]

BINARY_NAME = "runlines.exe" if os.name == "nt" else "runlines"


class RunlinesError(Exception):
    """A bad suite or argument, or work that could not be done. A failed case raises nothing."""


class RunlinesWarning(UserWarning):
    """A doubt about a suite, a broken soft rule, or a flaky case."""


def find_binary() -> str:
    return os.environ.get("RUNLINES_BINARY") or installed_binary()


@functools.cache
def installed_binary() -> str:
    """Never one from the PATH, which may be of another version."""
    from importlib import metadata

    packages = Path(__file__).parent.parent
    installed = metadata.distributions(name="runlines", path=[str(packages), *sys.path])
    listed = [file for distribution in installed for file in distribution.files or ()]
    places = [Path(file.locate()) for file in listed if file.name == BINARY_NAME]
    # `pip install --target` moves it here, after the list is written.
    for place in [packages / "bin" / BINARY_NAME, *places]:
        if place.is_file():
            return os.path.normpath(place)
    raise RunlinesError(
        "the runlines binary was not found\n"
        "Install the package again, or set RUNLINES_BINARY to the binary's path."
    )


def environment(added: Mapping[str, str] | None = None) -> dict[str, str]:
    return {"RUNLINES_PYTHON": sys.executable, **os.environ, **(added or {})}


def flags(options: Mapping[str, Any]) -> list[str]:
    """`max_cost=2` as `--max-cost=2`, a form in which no value is taken for a flag."""
    words = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            words.append(flag)
        elif value is not None and value is not False:
            is_many = isinstance(value, Iterable) and not isinstance(value, str)
            for item in value if is_many else [value]:
                words.append(f"{flag}={os.fspath(item) if isinstance(item, os.PathLike) else item}")
    return words


def call(arguments: Sequence[str], request: str = "") -> str:
    """The output of a command that only reads."""
    done = subprocess.run(
        [find_binary(), *arguments],
        input=request.encode(),
        capture_output=True,
        env=environment({"NO_COLOR": "1"}),
    )
    log = done.stderr.decode(errors="replace")
    if not done.stdout:
        raise failure(log, done.returncode)
    pass_on_warnings(log)
    return done.stdout.decode()


def failure(log: str, exit_code: int) -> RunlinesError:
    _, found, message = ("\n" + log).partition("\nerror: ")
    ended = f"runlines ended with code {exit_code}\n{log}"
    return RunlinesError((message if found else ended).strip())


def pass_on_warnings(log: str) -> None:
    for line in log.splitlines():
        if line.startswith("warning: "):
            warnings.warn(line.removeprefix("warning: "), RunlinesWarning, stacklevel=4)
