"""Runs the worker's modules, which come with the first request: a command line is too short."""

import os
import sys
import types

from prelude import Channel


def boot() -> None:
    channel = Channel.of_stdio()
    request = next(iter(channel))
    sys.modules["prelude"] = sys.modules["__main__"]
    # The user's folders may contain a `queue.py` or the like, which is not the one that we import.
    own_folders = [os.getcwd(), sys.argv.pop()]
    sys.path[:] = filter(None, sys.path)
    for name, source in request["params"]["modules"]:
        module = sys.modules[name] = types.ModuleType(name)
        exec(compile(source, f"<{name}>", "exec"), vars(module))  # noqa: S102
    sys.path[:0] = own_folders
    # The user's own files may have these names.
    for name, _ in [*request["params"]["modules"], ("prelude", "")]:
        del sys.modules[name]
    module.main(channel, request)


boot()
