"""A proposal gives one digest, whatever the home, the machine, the time and the process's past."""

import os
import subprocess
import sys

import pytest

from benchmarks.tpc import TPCH, check, duckdb_on
from davy import jobs
from tests.parties import Party

REVIEW = """
import sys
from davy import jobs
from davy.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
for path in sys.argv[1:]:
    print(jobs.Job(spark, path).summary["digest"])
"""


@pytest.fixture(scope="module")
def tpch(folder):
    holder, files = Party(folder, "holder"), TPCH.files(0.01)
    with holder.session() as spark:
        for table, path in files.items():
            spark.read.parquet(str(path)).write.saveAsTable(table)
            jobs.offer(spark, table, folder / table, show="*")
    return holder, [folder / table for table in files]


def on_one_core():
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


@pytest.mark.parametrize(
    "settings", [{}, {"partitions": 3, "memory": "300M"}], ids=["uncut", "cut"]
)
def test_another_process_plans_tpch_to_the_same_digests(tpch, insurer, tmp_path, settings):
    (holder, offers), digests = tpch, {}
    with insurer.session(**settings) as spark:
        for number, query in TPCH.queries().items():
            path = tmp_path / str(number)
            digests[path] = jobs.propose(spark, query, offers, path).summary["digest"]
    command = [sys.executable, "-c", REVIEW, *reversed(digests)]
    env = {**holder.env, "TZ": "Asia/Tokyo", "DAVY_PARTITIONS": "7"}
    found = subprocess.check_output(command, env=env, text=True, preexec_fn=on_one_core)
    assert found.split() == list(reversed(digests.values()))
    assert len(set(digests.values())) == len(digests)


@pytest.mark.filterwarnings("ignore:This job may run in simulated enclaves")
def test_plans_without_statistics_give_tpchs_answers(tpch, tmp_path):
    holder, offers = tpch
    with holder.session(allow_simulated=True) as spark, duckdb_on(TPCH.files(0.01)) as reference:
        for query in TPCH.queries().values():
            check(query, jobs.propose(spark, query, offers, tmp_path / "job").run(), reference)


def test_now_is_the_proposals(clinic, insurer, offers):
    query = (
        "SELECT max(unix_micros(now())) AS now FROM patients WHERE current_date() > '2020-01-01'"
    )
    job = insurer.propose(query, offers)
    with insurer.session() as spark, clinic.approving(job):
        assert insurer.run_job(job) == [{"now": jobs.Job(spark, job).summary["now"]}]
