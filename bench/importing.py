"""How the time and the memory of `import` grow with the file."""

import json
import random
import tempfile
from pathlib import Path

from measure import Measured, binaries, measure, parser

WORDS = ["order", "refund", "flight", "seat", "please", "account", "today", "change", "the", "my"]
SHAPES = {"an array": ("[", ",\n", "]"), "JSON Lines": ("", "\n", "\n")}
TURNS = 8


def conversation(number: int, dice: random.Random) -> str:
    """About 12 KB. Each is a case of its own, which takes the most memory."""

    def words(count: int) -> str:
        return " ".join(dice.choices(WORDS, k=count))

    messages: list[dict[str, object]] = []
    for turn in range(TURNS):
        function = {"name": "look_up", "arguments": json.dumps({"order": turn})}
        messages += [
            {"role": "user", "content": words(15)},
            {"role": "assistant", "tool_calls": [{"id": "c", "function": function}]},
            {"role": "tool", "tool_call_id": "c", "content": words(150)},
            {"role": "assistant", "content": words(50)},
        ]
    return json.dumps({"case": f"c{number}", "reward": number % 2, "messages": messages})


def imported(runlines: Path, shape: str, megabytes: float) -> Measured:
    start, between, end = SHAPES[shape]
    dice = random.Random(1)
    with tempfile.TemporaryDirectory() as name:
        with open(Path(name) / "log.json", "w") as file:
            size, number = file.write(start), 0
            while size < megabytes * 1e6:
                size += file.write((between if number else "") + conversation(number, dice))
                number += 1
            file.write(end)
        return measure([runlines, "import", "log.json"], Path(name))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--megabytes", type=float, default=250)
    options = arguments.parse_args()
    runlines, size = binaries(options.bin) / "runlines", options.megabytes

    print(f"{size:g} MB against {size / 10:g} MB:", flush=True)
    for shape in SHAPES:
        small, large = imported(runlines, shape, size / 10), imported(runlines, shape, size)
        print(
            f"  {shape:10} {large.wall_seconds:6.2f} s "
            f"({large.wall_seconds / small.wall_seconds:.1f} x; "
            f"CPU {large.cpu_seconds / small.cpu_seconds:.1f} x), "
            f"{large.peak_megabytes:.0f} MB ({large.peak_megabytes / small.peak_megabytes:.2f} x)",
            flush=True,
        )


if __name__ == "__main__":
    main()
