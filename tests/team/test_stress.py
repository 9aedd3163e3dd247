"""A slice of `scripts/stress` on each store, and the proof that its ledger can object."""

from random import Random

import pytest

from tests.team.ledger import Ledger
from tests.team.stores import FolderStore, HdfsStore, S3Store
from tests.team.stress import Stress

STORES = {
    "folder": lambda fixture: FolderStore(fixture("tmp_path")),
    "s3": lambda fixture: S3Store(fixture("s3_server")),
    "hdfs": lambda fixture: HdfsStore(fixture("hadoop_cluster")),
}


@pytest.mark.parametrize(
    "kind", ["folder", *(pytest.param(kind, marks=pytest.mark.servers) for kind in ("s3", "hdfs"))]
)
def test_homes_at_once_lose_no_row(tmp_path, request, kind):
    store = STORES[kind](request.getfixturevalue)
    figures = Stress(tmp_path, store, homes=3, seed=0).run(appends=12)
    assert figures["append: acknowledged"] >= 12


@pytest.mark.parametrize(
    ("rows", "objection"),
    [
        ([3, 3], "repeated"),
        ([], "lost"),
        ([1, 2, 3], "deleted or refused"),
        ([3, 6], "deleted or refused"),
        ([3, 4], "done in part"),
    ],
)
def test_the_ledger_objects_to_wrong_rows(rows, objection):
    ledger = Ledger()
    ledger.append([1, 2]).took_effect = True
    ledger.delete(Random(0)).took_effect = True
    ledger.append([3]).took_effect = True
    ledger.append([4, 5])
    check = ledger.checker()
    check([3])
    check([3, 4, 5])
    with pytest.raises(AssertionError, match=objection):
        check(rows)
