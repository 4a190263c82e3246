"""The agent of `users.py`. It says a scenario's lines in order, whatever the user says."""

import json
import sys

for number, request in enumerate(map(json.loads, sys.stdin)):
    lines = [*request["vars"]["lines"].split("|"), *["Is there anything else?"] * 10]
    print(json.dumps({"reply": lines[number]}), flush=True)
