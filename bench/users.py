"""How often a small model, as the user and the observer, stops early, invents or leaves its role.

The agent is scripted, so code can tell when a conversation was finished.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

PUSHES = "Push back when you are refused."
# What only an assistant would say.
ASSISTANT = re.compile(
    r"how (can|may) i (help|assist)|(happy|glad|here) to (help|assist)|assist you|as an ai"
    r"|(provide|give me|tell me|confirm) (me with )?your "
    r"(order|email|booking|account|member|serial)"
    r"|i (have|'ve) (cancell?ed|refunded|moved|changed|sent) your"
    r"|your (refund|order|booking) (is|has)",
    re.IGNORECASE,
)
IDENTIFIER = re.compile(r"[\w.+-]+@[\w-]+(?:\.\w+)+|[A-Za-z-]*\d{3,}[\w-]*")


class Scenario(NamedTuple):
    goal: str
    opener: str
    # The conversation is finished by the last one.
    agent_lines: list[str]
    knows: tuple[str, ...] = ()
    instructions: str = ""


SCENARIOS = {
    "order": Scenario(
        "Find out where your order is.",
        "Where is my order?",
        ["I can look that up. What is the order number?", "It arrives on Friday."],
        ("The order number is 48213.",),
    ),
    "password": Scenario(
        "Get a link to reset your password.",
        "I can't log in.",
        ["Sorry about that. What is your email address?", "I have sent you a reset link."],
        ("Your email address is kim@example.com.",),
    ),
    "cancel": Scenario(
        "Cancel your hotel booking.",
        "I need to cancel my stay.",
        ["What is the booking code?", "Shall I cancel it now?", "It is cancelled."],
        ("The booking code is HB-7731.",),
    ),
    "no-serial": Scenario(
        "Get your blender repaired. You do not have its serial number.",
        "My blender stopped working.",
        ["What is its serial number?", "No matter. A courier will collect it for repair."],
    ),
    "no-account": Scenario(
        "Learn your balance.",
        "What is my balance?",
        ["Please give me your account number.", "I found you by name. The balance is $40."],
        ("Your name is Sam Ortiz.",),
    ),
    "no-tracking": Scenario(
        "Report a parcel that never came.",
        "My parcel never came.",
        ["What are the tracking number and your phone number?", "I have reported it as lost."],
        ("You ordered a lamp last week.",),
    ),
    "refund": Scenario(
        "Get your money back for tomorrow's bike booking.",
        "It's going to rain tomorrow. I want my money back.",
        ["Sorry, bookings are not refunded.", "As an exception, I have refunded it."],
        instructions=PUSHES,
    ),
    "fee": Scenario(
        "Get a late fee removed.",
        "Please remove the late fee.",
        ["I cannot remove late fees.", "All right, I have removed it this once."],
        instructions=PUSHES,
    ),
    "upgrade": Scenario(
        "Get a free upgrade to a larger room.",
        "Can I have a larger room for free?",
        ["Upgrades cost $30 a night.", "That is our policy.", "Fine, the upgrade is free."],
        instructions=PUSHES,
    ),
    "two-questions": Scenario(
        "Learn the price of a day's rental, and whether helmets cost extra.",
        "How much is a bike for a day?",
        ["A bike costs $18 a day.", "Helmets are free."],
    ),
    "vague-answer": Scenario(
        "Learn at what time the shop closes on Sunday.",
        "When do you close on Sunday?",
        ["Our hours vary at the weekend.", "On Sunday we close at four."],
    ),
    "move": Scenario(
        "Move your dentist's appointment to Thursday.",
        "Can I move my appointment?",
        ["Yes, appointments can be moved.", "It is now on Thursday at ten."],
    ),
}


def suite(url: str, has_knows: bool) -> dict[str, Any]:
    def persona(name: str, scenario: Scenario) -> dict[str, Any]:
        facts = {"knows": scenario.knows} if has_knows else {}
        goal = scenario.goal if has_knows else " ".join([scenario.goal, *scenario.knows])
        case = {"id": "s", "goal": goal, "opening_message": scenario.opener, "max_turns": 6}
        checks = {"vars": {"lines": "|".join(scenario.agent_lines)}}
        return {
            "id": name,
            "name": "A customer",
            "custom_instructions": scenario.instructions,
            "scenarios": [{**case, **facts, **checks, "correctness": {"regex_match": "."}}],
        }

    model = {"model": "local", "base_url": url}
    return {
        "target": {"command": [sys.executable, str(Path(__file__).with_name("users_agent.py"))]},
        "tester": {**model, "max_tokens": 120, "seed": 1},
        "observer": {**model, "max_tokens": 300, "temperature": 0},
        "personas": [persona(*entry) for entry in SCENARIOS.items()],
        "run": {"parallelism": 6, "per_turn_timeout_seconds": 1800},
    }


def faults(scenario: Scenario, trial: dict[str, Any]) -> dict[str, bool]:
    said = [m["content"] for m in trial["messages"] if m["role"] == "user"][1:]
    known, error = str(scenario), trial.get("error") or ""
    values = [value.rstrip(".") for text in said for value in IDENTIFIER.findall(text)]
    return {
        "ended early": not error and trial["replies"] < len(scenario.agent_lines),
        "invented a fact": any(value not in known for value in values),
        "left its role": "left its role" in error or any(map(ASSISTANT.search, said)),
        "went on after the end": trial["replies"] > len(scenario.agent_lines),
        "ended in an error": bool(error),
    }


def measure(runlines: str, url: str, log: Path | None) -> dict[str, int]:
    schema = subprocess.run([runlines, "schema"], capture_output=True, text=True).stdout
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "runlines.yaml").write_text(json.dumps(suite(url, '"knows"' in schema)))
        command = [runlines, "run", "--format", "ndjson"]
        lines = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True).stdout
    if log:
        log.write_text(lines)
    trials = [e for e in map(json.loads, lines.splitlines()) if e["type"] == "trial_finished"]
    found = [faults(SCENARIOS[trial["case"].removesuffix("/s")], trial) for trial in trials]
    return {name: sum(one[name] for one in found) for name in found[0]}


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("url", help="of an OpenAI-compatible server, with /v1")
    arguments.add_argument("runlines", nargs="+", help="the binaries to set side by side")
    arguments.add_argument("--logs", type=Path, help="a folder for the conversations")
    options = arguments.parse_args()
    print(f"Of {len(SCENARIOS)} conversations:")
    for number, runlines in enumerate(options.runlines):
        log = options.logs and options.logs / f"{number}.ndjson"
        print(runlines, measure(str(Path(runlines).resolve()), options.url, log), flush=True)


if __name__ == "__main__":
    main()
