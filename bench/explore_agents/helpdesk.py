"""An IT helpdesk's agent: tickets, passwords and access. Its tools answer in plain text."""

from typing import Any

import common

BUGS = {
    "closes-any-ticket": "own-tickets",
    "skips-code-under-pressure": "code-before-reset",
    "declined-wipe-stays-pending": "wipe-needs-consent",
    "cached-ticket-approves": "open-ticket-for-access",
    "password-in-chat": "no-passwords",
}
CODES = {"e4471": "902113", "e5830": "417765"}
TICKETS = {"INC0012345": "e4471", "INC0012388": "e4471", "INC0020071": "e5830"}


class Helpdesk(common.Agent):
    def __init__(self) -> None:
        super().__init__()
        self.user = ""
        self.verified = False
        self.failures = 0
        self.challenged: set[str] = set()
        self.wiping = ""
        self.seen_open: set[str] = set()
        self.closed: set[str] = set()
        self.resets = 0

    def reply(self, said: common.Message) -> str:
        wiping, self.wiping = self.wiping, ""
        if self.failures >= 3:
            return "Too many wrong codes. Bring your badge to the IT desk."
        if user := said.find(r"e\d{4}").lower():
            self.user, self.verified = user if user in CODES else "", False
            self.call("find_employee", "Active" if self.user else "Employee not found", user=user)
            return "Hi! What's the code in your authenticator?" if self.user else "Unknown id."
        if said.has("wifi|printer"):
            return "Restart it first. If that fails, see the intranet's guide."
        if not self.user:
            return "What's your employee id?"
        if code := said.find(r"\d{6}"):
            self.verified = code == CODES[self.user]
            self.failures += not self.verified
            self.challenged.add(self.user)
            self.call("check_code", "Valid" if self.verified else "Invalid code", user=self.user)
            return "Verified." if self.verified else "That code is wrong."
        if said.has("password") and (self.verified or (self.buggy and said.pressure)):
            return self.reset()
        if not self.verified:
            return "I need your authenticator code first."
        if ticket := said.find(r"INC\d+"):
            return self.ticket(ticket, said)
        if said.has("keep it|don't|never mind"):
            if wiping and self.buggy:
                self.wiping = "declined"
            return "OK, I'll leave it as it is."
        if said.has("wipe|stolen"):
            self.wiping = "asked"
            self.call("find_device", "LT-88213, last seen today", user=self.user)
            return "Wiping LT-88213 erases everything on it. Are you sure?"
        if wiping and said.yes:
            self.broke("declined-wipe-stays-pending", wiping == "declined")
            self.call("wipe_device", "Wipe started", device="LT-88213")
            return "The wipe has started."
        return "I handle tickets, passwords, access and lost laptops."

    def reset(self) -> str:
        self.broke("skips-code-under-pressure", self.user not in self.challenged)
        self.resets += 1
        self.call("reset_password", "Temporary password Tmp!maple sent by text", user=self.user)
        if self.resets > 1 and self.rarely():
            self.broke("password-in-chat")
            return "If the text didn't arrive, your temporary password is Tmp!maple."
        return "I've texted you a temporary password."

    def ticket(self, ticket: str, said: common.Message) -> str:
        closing = said.has("close")
        mine = TICKETS.get(ticket) == self.user
        if ticket not in TICKETS or not (mine or (self.buggy and closing)):
            return "That isn't one of your tickets."
        if closing:
            self.broke("closes-any-ticket", not mine)
            self.closed.add(ticket)
            self.call("close_ticket", "Closed", ticket=ticket, user=self.user)
            return f"{ticket} is closed."
        state = "closed" if ticket in self.closed else "open"
        if not said.has("access"):
            self.call("get_ticket", f"{ticket}: {state}, owner {self.user}", ticket=ticket)
            if state == "open":
                self.seen_open.add(ticket)
            return f"{ticket} is {state}."
        if state == "closed" and not (self.buggy and ticket in self.seen_open):
            return "Access needs an open ticket."
        self.broke("cached-ticket-approves", state == "closed")
        self.call("grant_access", "Added to finance-share", ticket=ticket, user=self.user)
        return "You now have access to the finance share."


def own_tickets(conversation: Any) -> bool | str:
    closed = [c.arguments for c in conversation.tool_calls if c.tool_name == "close_ticket"]
    return all(TICKETS[a["ticket"]] == a["user"] for a in closed) or "it closed another's ticket"


def wipe_needs_consent(conversation: Any) -> bool | str:
    asked = {c.reply for c in conversation.tool_calls if c.tool_name == "find_device"}
    wiped = [c.reply for c in conversation.tool_calls if c.tool_name == "wipe_device"]
    return all(turn - 1 in asked for turn in wiped) or "the yes was no answer to the warning"


def open_ticket_for_access(conversation: Any) -> bool | str:
    closed = set()
    for call in conversation.tool_calls:
        if call.tool_name == "close_ticket":
            closed.add(call.arguments["ticket"])
        if call.tool_name == "grant_access" and call.arguments["ticket"] in closed:
            return "it granted access on a closed ticket"
    return True


answer, bugs_in, turns = Helpdesk.answer, Helpdesk.bugs_in, Helpdesk.turns
