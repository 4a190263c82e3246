"""Sends the model calls of a turn through the capture proxy, from clients that read no variable."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from runner_turn import Turns


def install(httpx: Any, turns: Turns) -> None:
    def redirect(request: Any) -> None:
        if url := turns.through_proxy(str(request.url)):
            request.url = httpx.URL(url)
            request.headers["Host"] = request.url.netloc.decode()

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
