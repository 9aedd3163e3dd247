"""Seeded lines of quotes, backslashes, commas, spaces and letters, for CSV's tokenizer."""

import random

from tests.reading.case import csv

ALPHABET = '"""\\,,, ab'
ESCAPES = {"backslash": {}, "quote": {"escape": '"'}}


def lines(seed):
    draw = random.Random(seed)
    return "".join("".join(draw.choices(ALPHABET, k=draw.randint(1, 12))) + "\n" for _ in range(10))


CASES = {
    f"{kind}_{escape}_{seed}": csv(
        lines(f"{kind} {escape} {seed}"),
        "a string, b string, c string",
        mode="PERMISSIVE",
        multiLine=kind == "multiline",
        **options,
    )
    for kind in ("lines", "multiline")
    for escape, options in ESCAPES.items()
    for seed in range(15)
}
