"""Some libraries ask for less, such as no usage in a stream, at an address that is not OpenAI's.

The capture proxy stands for OpenAI here, so they are told that it is.
"""

from __future__ import annotations

import os
from typing import Any

VARIABLE = "OPENAI_BASE_URL"


class WithoutVariable:
    """The module `os` as LangChain would have seen it."""

    def __getattr__(self, name: str) -> Any:
        return getattr(os, name)

    @property
    def environ(self) -> dict[str, str]:
        return {name: value for name, value in os.environ.items() if name != VARIABLE}


def install(module: Any, _turns: object) -> None:
    is_official = getattr(module, "is_official_openai_base_url", None)
    if is_official is None:
        module.os = WithoutVariable()
        return
    proxy = os.environ[VARIABLE].partition("://")[2]

    def is_official_or_proxy(url: object, **options: Any) -> Any:
        return str(url).partition("://")[2].startswith(proxy) or is_official(url, **options)

    module.is_official_openai_base_url = is_official_or_proxy
