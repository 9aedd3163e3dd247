"""`spark.read` and `df.write`, against answers that `python -m tests.reading.record` takes from
real Spark. The cases are in `cases/`, and the answers in `answers.json`, one a line.
"""

import json
from pathlib import Path

ANSWERS = Path(__file__).with_name("answers.json")


def recorded():
    return json.loads(ANSWERS.read_text(encoding="utf-8"))
