"""Writes a wave as one Spark SQL query, the same over Spark Connect and on a classic driver.

A script transformation needs no Python and no jar of ours on the executors, and leaves
placement, retries and speculation to Spark.
"""

import re

from davy.runners.engine import FatalError, WaveError, host_failure
from davy.runners.shell import bash_line

COLUMN = "state"

# A wave moves only a few bytes, so these settings cut the time to plan and compile its query.
SETTINGS = {
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.ui.explainMode": "simple",
    # `query` needs double quotes to mean a string.
    "spark.sql.ansi.doubleQuotedIdentifiers": "false",
}


def query(host_command: list[str], orders: list[str]) -> str:
    """Returns a query that runs the host on each order, in a partition of its own.

    The orders fold to one array constant, which generated code refers to and does not contain,
    so every wave reuses the first one's compiled classes.
    """
    count = len(orders)
    return (
        f"SELECT TRANSFORM(split('{','.join(orders)}', ',')[int(id)]) ROW FORMAT DELIMITED "
        f'USING r"{bash_line(host_command)}" AS ({COLUMN} STRING) ROW FORMAT DELIMITED '
        f"FROM range(0, {count}, 1, {count})"
    )


def failure(message: str) -> WaveError:
    """Returns the error for a query that Spark failed with `message`."""
    if exited := re.search(r"Subprocess exited with status (\d{1,3})", message):
        return host_failure(int(exited[1]))
    return WaveError(f"Spark failed a stage ({summary(message)}): see the cluster's logs")


def summary(message: str) -> str:
    """Returns the start of an exception's text, without its stack trace."""
    return re.split(r"\n\s+at ", message, maxsplit=1)[0].strip()[:250]


def wrong_schema() -> WaveError:
    return WaveError("Spark returned something other than task states: check the runner's address")


def not_installed(error: ImportError) -> FatalError:
    return FatalError(
        f"the Spark runners need pyspark 4 ({summary(str(error))}): pip install 'davy[spark]'"
    )
