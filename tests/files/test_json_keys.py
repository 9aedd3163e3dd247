"""The JSON reader skips a key that repeats an earlier row's text. That must change no row."""

import json
import random

import pytest

from tests.files.refusals import assert_not_sealed, refused

KEYS = ["a", "ab", "é", 'q"', "b"]


def varied_rows(seed):
    """Gives rows and their lines, whose keys often repeat and often do not."""
    rng, keys = random.Random(seed), KEYS
    for _ in range(3000):
        if rng.random() < 0.3:
            keys = rng.sample(KEYS, rng.randrange(len(KEYS) + 1))
        row = {key: {"a": rng.randrange(9)} if key == "b" else rng.randrange(99) for key in keys}
        separators = rng.choice([(",", ":"), (",", ":"), (" , ", " : ")])
        yield row, json.dumps(row, separators=separators, ensure_ascii=rng.random() < 0.2)


@pytest.mark.parametrize("seed", range(3))
def test_keys_in_any_order_and_spelling(sealer, spark, file, seed):
    rows, lines = zip(*varied_rows(seed), strict=True)
    path, right = file("\n".join(lines), "a.jsonl"), [dict.fromkeys(KEYS) | row for row in rows]
    assert sealer.table(path).to_pylist() == right
    assert spark.read.json(str(path)).toArrow().to_pylist() == right


@pytest.mark.parametrize("line", ['{"a":1{"a":2}', '{,"b":2}', '{"a":1,"b"', '{"a":1,"b":\n2}x'])
def test_known_keys_do_not_excuse_a_broken_row(sealer, spark, file, line):
    path = file('{"a":1,"b":2}\n' + line + "\n", "a.jsonl")
    assert_not_sealed(sealer, "line [23]: ", path)
    with refused("line 2: "):
        spark.read.json(str(path)).collect()
