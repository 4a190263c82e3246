"""What the model of every Python server does. ai_sdk.mjs has the same script."""

MODEL = "gpt-4o-mini"
TOKENS_IN, TOKENS_OUT = 100, 10
TOOLS = {"Where": "lookup", "Refund": "refund", "Book": "book"}


def reply(said, result):
    """`said` is all of the user's messages. Gives words, and the name of a tool to call or None."""
    if result is not None:
        return f"Result: {result}", None
    if said[-1] == "Crash.":
        raise RuntimeError("the model is on fire")
    tool = TOOLS.get(said[-1].split()[0])
    return ("One moment.", tool) if tool else (f"You first said: {said[0]}", None)
