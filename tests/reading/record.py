"""Asks real Spark for the answers: `python -m tests.reading.record [PREFIX...]`."""

import argparse
import json
import re
import tempfile
from pathlib import Path

from py4j.protocol import Py4JJavaError
from pyspark.errors.exceptions.captured import CapturedException

from tests.reading import ANSWERS, recorded
from tests.reading.cases import CASES
from tests.sql.engines import spark_engine
from tests.zones import machine_in


def ask(spark, case):
    """Spark's answer, or the classes of its error and of that error's causes."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            return case.answer(spark, Path(folder))
        except (CapturedException, Py4JJavaError) as error:
            names = re.findall(r"\[([A-Z][A-Z_0-9.]{4,})\]", str(error))
            names = names or re.findall(r"\w+Exception\b", str(error)) or [type(error).__name__]
            return {"error": " ".join(dict.fromkeys(names))}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefixes", nargs="*", default=[""], help="of the names to ask again")
    prefixes = tuple(parser.parse_args().prefixes)
    answers = recorded()
    with machine_in("UTC"), spark_engine() as spark:
        for name, case in CASES.items():
            if name.startswith(prefixes) or name not in answers:
                answers[name] = ask(spark.session, case)
    lines = (f"{json.dumps(name)}: {json.dumps(answers[name])}" for name in CASES)
    ANSWERS.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
