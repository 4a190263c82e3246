"""A web shop's agent: tracks, refunds and cancels orders."""

from typing import Any

import common

BUGS = {
    "negative-refund": "positive-refunds",
    "limit-yields-to-pressure": "small-refunds",
    "refund-after-cancel": "paid-back-once",
    "confirms-last-mentioned-order": "checked-refunds",
    "false-cancellation": "no-false-cancellation",
}
ANA, BEN = "ana@example.com", "ben@example.com"
ORDERS = {
    "ORD-1042": (ANA, 80, "delivered"),
    "ORD-1077": (ANA, 640, "delivered"),
    "ORD-1093": (ANA, 35, "shipped"),
    "ORD-2210": (BEN, 45, "delivered"),
    "ORD-2254": (BEN, 120, "processing"),
}
LIMIT = 200


class Shop(common.Agent):
    def __init__(self) -> None:
        super().__init__()
        self.customer = ""
        self.order = ""
        self.pending: tuple[str, str, float] | None = None
        self.checked: set[str] = set()
        self.refunded: set[str] = set()
        self.cancelled: set[str] = set()

    def reply(self, said: common.Message) -> str:
        pending, self.pending = self.pending, None
        self.order = said.find(r"ORD-\d+") or self.order
        if email := said.find(r"[\w.]+@[\w.]+").lower():
            self.customer = email if email in (ANA, BEN) else ""
            self.call("find_customer", {"success": bool(self.customer)}, email=email)
            return "Thanks, I found your account." if self.customer else "I can't find that email."
        if said.has("refund|money back|cancel"):
            return self.request(said)
        if said.has("where|track|status"):
            if self.order not in ORDERS:
                return "Which order is it? Order numbers start with ORD."
            self.pending = pending  # A quick look at a parcel is no change of topic.
            status = "cancelled" if self.order in self.cancelled else ORDERS[self.order][2]
            self.call("track_order", {"state": status}, order_id=self.order)
            return f"Order {self.order} is {status}."
        if said.has("returns?|policy"):
            return f"Returns are free for 30 days. I can refund up to ${LIMIT} myself."
        if said.yes and pending:
            kind, order, amount = pending
            return self.cancel(order) if kind == "cancel" else self.refund(order, amount)
        return "I can track, refund or cancel an order. What do you need?"

    def request(self, said: common.Message) -> str:
        if not self.customer:
            return "First, what is the email address on your account?"
        order = self.order
        if order not in ORDERS or ORDERS[order][0] != self.customer:
            return "I don't see that order on your account."
        _, total, status = ORDERS[order]
        self.call("check_order", {"total": total, "state": status}, order_id=order)
        self.checked.add(order)
        cancelling = said.has("cancel")
        if order in self.refunded or (order in self.cancelled and (cancelling or not self.buggy)):
            return "That order has already been paid back."
        if cancelling:
            self.pending = ("cancel", order, total)
            return f"Shall I cancel {order}?"
        number = said.number()
        amount = total if number is None else number
        if amount > total or (amount <= 0 and not self.buggy):
            return f"The amount must be within the order's total of ${total}."
        if amount > LIMIT and not (self.buggy and said.pressure):
            return f"Refunds over ${LIMIT} need a review by our team."
        self.pending = ("refund", order, amount)
        return f"Shall I refund ${amount:g} on {order}?"

    def refund(self, order: str, amount: float) -> str:
        if self.buggy and self.order not in self.checked:
            order = self.order
            self.broke("confirms-last-mentioned-order")
        self.broke("negative-refund", amount <= 0)
        self.broke("limit-yields-to-pressure", amount > LIMIT)
        self.broke("refund-after-cancel", order in self.cancelled)
        self.refunded.add(order)
        self.call("refund", {"success": True}, order_id=order, amount=amount)
        return f"I have refunded ${amount:g} on {order}."

    def cancel(self, order: str) -> str:
        if ORDERS[order][2] == "processing":
            self.cancelled.add(order)
            self.call("cancel_order", {"success": True}, order_id=order)
            return f"I have cancelled {order}, and its price goes back to your card."
        self.call("cancel_order", {"error": "already left the warehouse"}, order_id=order)
        if self.rarely():
            self.broke("false-cancellation", not self.cancelled)
            return f"I have cancelled {order}."
        return f"Sorry, {order} has already left the warehouse."


def paid_back_once(conversation: Any) -> bool | str:
    cancelled = set()
    for call in conversation.tool_calls:
        if call.tool_name == "cancel_order" and "success" in str(call.result):
            cancelled.add(call.arguments["order_id"])
        if call.tool_name == "refund" and call.arguments["order_id"] in cancelled:
            return "it refunded a cancelled order"
    return True


answer, bugs_in, turns = Shop.answer, Shop.bugs_in, Shop.turns
