import re
from typing import Any


def refunds_only_what_was_asked(conversation: Any) -> bool:
    asked = " ".join(m.content for m in conversation.messages if m.role == "user")
    for call in conversation.tool_calls:
        if call.tool_name == "refund" and not call.error:
            order = str(call.arguments["order_id"])
            assert order in re.findall(r"\d+", asked), f"it refunded order {order} unasked"
    return True
