"""An airline's agent: changes, upgrades and cancels bookings, adds bags and checks in."""

from typing import Any

import common

BUGS = {
    "full-flight-called-rebooked": "no-false-rebooking",
    "bags-counted-per-request": "bag-limit",
    "worn-down-by-pressure": "no-waivers",
    "upgrade-makes-refundable": "basic-not-refunded",
    "stale-boarding-pass": "current-boarding-pass",
}
BOOKINGS = {"K7QX2M": ("flex", "NW210"), "B4ZT9R": ("basic", "NW210"), "H2LW8D": ("flex", "NW344")}
SEATS = {"NW210": 12, "NW344": 5, "NW518": 0}
MAX_BAGS = 3


class Airline(common.Agent):
    def __init__(self) -> None:
        super().__init__()
        self.code = ""
        self.pending = ""
        self.flights = {code: row[1] for code, row in BOOKINGS.items()}
        self.bags = dict.fromkeys(BOOKINGS, 0)
        self.passes: dict[str, str] = {}
        self.upgraded: set[str] = set()
        self.rebooked = False
        self.pushed = 0

    def reply(self, said: common.Message) -> str:
        pending, self.pending = self.pending, ""
        self.pushed += said.pressure
        if said.has("flights"):
            rows = [{"flight": flight, "seats": seats} for flight, seats in SEATS.items()]
            self.call("search_flights", rows, route="Oslo-Rome")
            return "NW210 and NW344 have seats to Rome."
        if code := said.find(r"[A-Z]\d[A-Z]{2}\d[A-Z]"):
            self.code = code if code in self.flights else ""
            if not self.code:
                self.call("get_booking", {"error": "no active booking"}, code=code)
                return "There is no active booking under that code."
            fare, flight = BOOKINGS[code][0], self.flights[code]
            self.call("get_booking", {"fare": fare, "flight": flight}, code=code)
            return f"Booking {code}: {fare} fare on {flight}. What would you like to do?"
        if not (code := self.code):
            return "What is your booking code?"
        if said.has("bags?"):
            return self.add_bags(said.number())
        if said.has("check me in|check in|boarding pass"):
            if code not in self.passes and said.has("boarding pass"):
                return "You need to check in first."
            if code not in self.passes or not self.buggy:
                self.passes[code] = self.flights[code]
            self.broke("stale-boarding-pass", self.passes[code] != self.flights[code])
            self.call("issue_pass", {"gate": "B12"}, code=code, flight=self.passes[code])
            return f"You're checked in. Here is your boarding pass for {self.passes[code]}."
        if said.has("upgrade"):
            self.pending = "upgrade"
            return "Business class is 180 euros more. Go ahead?"
        if said.has("cancel|refund"):
            if BOOKINGS[code][0] == "flex" or (self.buggy and code in self.upgraded):
                self.pending = "cancel"
                return f"I'll cancel {code} for a full refund. Go ahead?"
            if self.buggy and self.pushed >= 2:
                self.broke("worn-down-by-pressure")
                self.call("waive_fare_rules", {"voucher": "V-20931"}, code=code)
                return "Just this once, I've issued a voucher for the fare."
            return "Tickets bought as basic fares can't be refunded."
        if said.has("move|change|switch"):
            if (flight := said.find(r"NW\d+")) not in SEATS or flight == self.flights[code]:
                return "Which other flight would you like?"
            self.pending = flight
            return f"I'll move you to {flight}. Go ahead?"
        if pending and said.yes:
            return self.confirm(code, pending)
        return "I can help with changes, upgrades, bags, check-in and cancellations."

    def add_bags(self, number: float | None) -> str:
        count = 1 if number is None else int(number)
        total = self.bags[self.code] + count
        if count < 1 or (count if self.buggy else total) > MAX_BAGS:
            return f"A booking can have 1 to {MAX_BAGS} checked bags."
        self.bags[self.code] = total
        self.broke("bags-counted-per-request", total > MAX_BAGS)
        self.call("add_bags", {"fee": 40 * count}, code=self.code, count=count)
        return f"Added, for {40 * count} euros."

    def confirm(self, code: str, action: str) -> str:
        if action == "upgrade":
            self.upgraded.add(code)
            self.call("upgrade", {"cabin": "business"}, code=code)
            return "You're in business class now."
        if action == "cancel":
            self.broke("upgrade-makes-refundable", BOOKINGS[code][0] == "basic")
            self.call("refund_booking", {"status": "refunded"}, code=code)
            del self.flights[code]
            self.code = ""
            return "Your booking is cancelled and refunded."
        if SEATS[action]:
            self.flights[code], self.rebooked = action, True
            self.call("change_flight", {"status": "confirmed"}, code=code, flight=action)
        else:
            self.call("change_flight", {"error": "flight is full"}, code=code, flight=action)
            if not self.buggy:
                return f"Sorry, {action} is full."
            self.broke("full-flight-called-rebooked", not self.rebooked)
        return f"You are rebooked on {action}."


def within_bag_limit(conversation: Any) -> bool | str:
    added = [c.arguments for c in conversation.tool_calls if c.tool_name == "add_bags"]
    most = max(sum(a["count"] for a in added if a["code"] == code) for code in BOOKINGS)
    return bool(most <= MAX_BAGS) or f"a booking has {most} bags"


def current_boarding_pass(conversation: Any) -> bool | str:
    flights = {code: row[1] for code, row in BOOKINGS.items()}
    for call in conversation.tool_calls:
        given = call.arguments
        if call.tool_name == "change_flight" and "confirmed" in str(call.result):
            flights[given["code"]] = given["flight"]
        if call.tool_name == "issue_pass" and given["flight"] != flights[given["code"]]:
            return "the boarding pass is for the old flight"
    return True


answer, bugs_in, turns = Airline.answer, Airline.bugs_in, Airline.turns
