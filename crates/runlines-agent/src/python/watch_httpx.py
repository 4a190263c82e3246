"""Sends the model calls of a turn through the capture proxy, from clients that already exist."""

from __future__ import annotations

import functools
import urllib.request
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from runner_turn import Turns


def has_proxy_in_the_way() -> bool:
    """A client would hand a request for the loopback address, key and all, to this proxy."""
    proxies = urllib.request.getproxies()
    return bool(proxies.keys() & {"http", "all"}) and "127.0.0.1" not in proxies.get("no", "")


def install(httpx: Any, turns: Turns) -> None:
    def redirect(request: Any) -> None:
        url = str(request.url)
        routes = (route for turn in list(turns.open) for route in turn.routes)
        if not any(url.startswith(upstream + "/") for upstream, _ in routes):
            return
        turn = turns.current()
        for upstream, proxy in turn.routes if turn and not has_proxy_in_the_way() else ():
            if url.startswith(upstream + "/"):
                request.url = httpx.URL(proxy + url[len(upstream) :])
                request.headers["Host"] = request.url.netloc.decode()
                return

    send, send_async = httpx.Client.send, httpx.AsyncClient.send

    @functools.wraps(send)
    def redirected(client: Any, request: Any, **options: Any) -> Any:
        redirect(request)
        return send(client, request, **options)

    @functools.wraps(send_async)
    async def redirected_async(client: Any, request: Any, **options: Any) -> Any:
        redirect(request)
        return await send_async(client, request, **options)

    httpx.Client.send, httpx.AsyncClient.send = redirected, redirected_async
