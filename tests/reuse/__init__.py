"""What the tests of reuse share."""

import json
import warnings
from collections import Counter
from contextlib import contextmanager

from davy.reuse import ReuseWarning, last_report
from tests.harness import Davy


def ask(spark, query, warning=None):
    """The rows of SQL or a DataFrame, and what was reused. There must be just the warning given."""
    with warned(warning):
        rows = (spark.sql(query) if isinstance(query, str) else query).collect()
    return [tuple(row) for row in rows], last_report(spark).get("reuse")


def hits(spark, query):
    return ask(spark, query)[1]["hits"]


def plainly(spark, query):
    """The rows without reuse."""
    spark.conf.set("davy.reuse", False)
    try:
        return ask(spark, query)[0]
    finally:
        spark.conf.set("davy.reuse", True)


def same(rows, others):
    return Counter(map(repr, rows)) == Counter(map(repr, others))


@contextmanager
def warned(text):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    said = [str(each.message) for each in caught if each.category is ReuseWarning]
    assert any(text in each for each in said) if text else not said, said


def entries(davy, kind="*"):
    return sorted(davy.store.glob(f"*/reuse/{kind}.*"))


def key(davy):
    return davy.ok("key", "show").strip()


def colleague(owner, table):
    """Another home on the same store, which knows the table as `theirs`."""
    other = Davy(owner.folder / "colleague")
    other.store, other.env["DAVY_STORE"] = owner.store, str(owner.store)
    invitation = owner.folder / "invitation"
    owner.ok("key", "share", table, "--with", key(other), "--output", invitation)
    other.ok("key", "accept", invitation, "--from", key(owner), "--as", "theirs")
    return other


def policy(path, writers, rest="writers = []"):
    path.write_text(rest.replace("writers = []", f"writers = {json.dumps(writers)}"))
    return path
