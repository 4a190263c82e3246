"""Loading, running and resuming suites."""

from __future__ import annotations

import inspect
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable, TypedDict, Union

from ._binary import StrPath, call, flags
from ._events import Event
from ._host import PREFIX
from ._process import Process
from ._results import RunResult
from ._stream import RunStream

if TYPE_CHECKING:
    from typing_extensions import Unpack

Target = Callable[[Any], Any]
EventHandler = Callable[[Event], object]

TARGET_NAME = PREFIX + "target"
# What a suite that is given as a dict is called in messages.
INLINE_NAME = "inline.yaml"


@dataclass(frozen=True)
class CaseInfo:
    id: str
    tags: tuple[str, ...]
    # `None` for a row of a table.
    line: int | None


@dataclass(frozen=True)
class Config:
    """A suite file that was found valid. A run reads the file again."""

    path: Path
    name: str
    cases: tuple[CaseInfo, ...] = field(repr=False)

    def __fspath__(self) -> str:
        return str(self.path)


Suite = Union[StrPath, Mapping[str, Any], None]


class Pace(TypedDict, total=False):
    """Each is the flag of the same name."""

    parallelism: int | None
    per_turn_timeout_seconds: float | None
    max_retries_per_turn: int | None
    max_cost: float | None
    max_calls: int | None


class Options(Pace, total=False):
    count: int | None
    tags: Sequence[str]
    case: Sequence[str]
    model: str | None
    variants: Sequence[str]
    margin: float | None
    name: str | None
    judge: str | None
    output_dir: StrPath | None
    mock: bool
    replay: StrPath | None
    against: StrPath | None
    adaptive: bool
    fail_on_warn: bool
    fail_on_flaky: bool


def load_config(path: StrPath | None = None) -> Config:
    """Checks a suite file and lists its cases. With no path, it is the working folder's."""
    return describe(path, {})


def describe(path: StrPath | None, options: Mapping[str, Any]) -> Config:
    plan = json.loads(call(["run", "--dry-run", "--json", *flags({"config": path, **options})]))
    cases = (CaseInfo(case["case"], tuple(case["tags"]), case["line"]) for case in plan["cases"])
    return Config(Path(plan["file"] or ""), plan["suite"], tuple(cases))


def stream(
    suite: Suite = None, *, target: Target | None = None, **options: Unpack[Options]
) -> RunStream:
    """A run to watch: `with stream(…) as events: for event in events: …`, or the same with `async`.

    `suite` is a file, a `Config`, or a dict with the keys of a file. `target` is a function to test
    in place of the suite's. It gets the user's message, or, if its parameter is named `messages`,
    the conversation.
    """
    if isinstance(suite, Mapping):
        return playing(["run", INLINE_NAME], known(options, Options), target, text=suite)
    return playing(["run"], {"config": suite, **known(options, Options)}, target)


def run(
    suite: Suite = None, *, target: Target | None = None, **options: Unpack[Options]
) -> RunResult:
    """Plays a suite to its end. The arguments are those of `stream`."""
    return finish(stream(suite, target=target, **options))


async def run_new(
    config: Suite = None,
    event_handler: EventHandler | None = None,
    *,
    target: Target | None = None,
    **options: Unpack[Options],
) -> Path:
    """As `run`, without blocking the loop. Gives the run's folder, which `open_run` reads."""
    return (await finish_async(stream(config, target=target, **options), event_handler)).run_dir


def resume(
    run: StrPath = "latest", *, target: Target | None = None, **pace: Unpack[Pace]
) -> RunResult:
    """Finishes a run and tries its errors again. One that had a `target` needs it again."""
    return finish(playing(["resume", as_argument(run)], known(pace, Pace), target))


async def resume_existing(
    config: StrPath | None,
    run_dir: StrPath,
    event_handler: EventHandler | None = None,
    *,
    target: Target | None = None,
    **pace: Unpack[Pace],
) -> None:
    """As `resume`, without blocking the loop. Endpoints and pace come from `config`, if given."""
    options = {"config": config, **known(pace, Pace)}
    await finish_async(playing(["resume", as_argument(run_dir)], options, target), event_handler)


def open_run(run: StrPath = "latest") -> RunResult:
    """Reads a stored run, by its folder, its id, or `latest`."""
    arguments = ["report", "--format=ndjson", as_argument(run)]
    return finish(RunStream(lambda loop: Process(arguments, "", hosted={}, loop=loop)))


def playing(
    command: Sequence[str],
    options: Mapping[str, Any],
    target: Target | None,
    *,
    text: Mapping[str, Any] | None = None,
    only: Sequence[str] | None = None,
    env: Mapping[str, str] | None = None,
    cwd: StrPath | None = None,
) -> RunStream:
    hosted = {} if target is None else {TARGET_NAME: taking_messages(target)}
    request = {
        "function": next(iter(hosted), None),
        "text": None if text is None else as_yaml(text),
        "only": only,
    }
    arguments = [*command, "--from-python", "--format=ndjson", *flags(options)]
    return RunStream(
        lambda loop: Process(
            arguments, json.dumps(request), hosted=hosted, loop=loop, env=env, cwd=cwd
        )
    )


def finish(events: RunStream) -> RunResult:
    with events:
        for _ in events:
            pass
    return events.result


async def finish_async(events: RunStream, handler: EventHandler | None) -> RunResult:
    async with events:
        async for event in events:
            if handler and inspect.isawaitable(handled := handler(event)):
                await handled
    return events.result


def known(options: Mapping[str, Any], kind: Any) -> Mapping[str, Any]:
    for name in sorted(options.keys() - kind.__optional_keys__):
        names = ", ".join(sorted(kind.__optional_keys__))
        raise TypeError(f"there is no option {name!r}; the options are {names}")
    for name in ("tags", "case"):
        # No flag at all would select every case.
        if options.get(name) is not None and not options[name]:
            raise ValueError(f"{name} is empty, so it selects no case")
    return options


def taking_messages(target: Target) -> Target:
    if not callable(target):
        raise TypeError(f"target must be a function, not {type(target).__name__}")
    try:
        first = next(iter(inspect.signature(target).parameters), None)
    except ValueError:  # Some built-in functions have no signature.
        first = None
    return target if first == "messages" else lambda messages: target(messages[-1]["content"])


def as_yaml(suite: Mapping[str, Any]) -> str:
    def plain(value: Any) -> Any:
        if isinstance(value, Mapping):
            return dict(value)
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        raise TypeError(f"a suite can contain only what JSON can, not {value!r}; see `target=`")

    text = json.dumps(suite, indent=2, ensure_ascii=False, default=plain)
    return text.translate(NOT_IN_YAML)


# JSON may contain these as they are, and YAML may not.
NOT_IN_YAML = {
    code: f"\\u{code:04x}" for code in [*range(0x7F, 0xA0), 0x2028, 0x2029, 0xFEFF, 0xFFFE, 0xFFFF]
}


def as_argument(path: StrPath) -> str:
    text = os.fspath(path)
    return os.path.join(".", text) if text.startswith("-") else text
