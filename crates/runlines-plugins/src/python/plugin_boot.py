"""Runs the worker's modules, which come with the first request: a command line is too short."""

import sys
import types

from prelude import Channel


def boot() -> None:
    channel = Channel()
    request = next(iter(channel))
    sys.modules["prelude"] = sys.modules["__main__"]
    for name, source in request["params"]["modules"]:
        module = sys.modules[name] = types.ModuleType(name)
        exec(compile(source, f"<{name}>", "exec"), vars(module))  # noqa: S102
    # The user's own files may have these names.
    for name, _ in [*request["params"]["modules"], ("prelude", "")]:
        del sys.modules[name]
    module.main(channel, request)


boot()
