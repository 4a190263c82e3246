"""Sends the Bedrock calls of a turn through the capture proxy, from clients that already exist."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from runner_turn import Turns


def install(httpsession: Any, turns: Turns) -> None:
    send = httpsession.URLLib3Session.send

    @functools.wraps(send)
    def redirected(session: Any, request: Any) -> Any:
        # AWS_ENDPOINT_URL may be the address of other services too.
        if "/model/" in request.url:
            request.url = turns.through_proxy(request.url) or request.url
        return send(session, request)

    httpsession.URLLib3Session.send = redirected
