"""Owners with a home each and one store, and the steps of a joint job as they would type them."""

import json
import re
from contextlib import ExitStack, contextmanager

from tests.harness import Davy

CONSENT = "--allow-simulated"

PATIENTS = """
    SELECT id, concat('the patient who is number ', id) AS name, concat('ward ', id % 4) AS ward,
           id % 9 + 1 AS days
    FROM range(200)"""
CLAIMS = "SELECT id * 7 % 150 AS patient, id % 3 AS plan, id * 13 % 1000 AS cost FROM range(500)"
PLANS = "SELECT id AS plan, concat('tier ', id % 2) AS tier FROM range(3)"

BY_WARD = """
    SELECT ward, count(*) AS n, sum(cost) AS cost FROM patients JOIN claims ON id = patient
    GROUP BY ward ORDER BY ward"""


class Party(Davy):
    def __init__(self, folder, name):
        super().__init__(folder / name)
        self.folder.mkdir()
        self.store = folder / "store"
        self.env["DAVY_STORE"] = str(self.store)
        self.public_key = self.ok("key", "show").strip()
        self.key = self.public_key[5:69]

    def holding(self, **tables):
        with self.session() as spark:
            for table, query in tables.items():
                spark.sql(f"CREATE TABLE {table} AS {query}")
        return self

    def offer(self, table, *terms):
        """Replaces the table's earlier offers. With no `terms`, it shows every column."""
        path = self._new_file("offer")
        self.ok("job", "offer", table, "--output", path, *terms or ["--show", "*"])
        return path

    def propose(self, query, offers, *options):
        path = self._new_file("job")
        self.ok("job", "propose", query, "--offer", *offers, "--output", path, *options)
        return path

    def job_id(self, job):
        return re.match(r"Job (\w+)", self.ok("job", "show", job))[1]

    def run_job(self, job, *options, env=None):
        """The rows, or None for an owner who is not a recipient."""
        return json.loads(self.ok(*running(job), "--format", "json", *options, env=env) or "null")

    def approving(self, job, *options):
        """A context in which this owner serves the job's grants."""
        return self.start("job", "approve", job, "--yes", CONSENT, *options)

    def _new_file(self, suffix):
        return self.folder / f"{len(list(self.folder.iterdir()))}.{suffix}"


def running(job):
    """The command that runs a job without asking."""
    return ["job", "run", job, "--yes", CONSENT, "--wait", 60]


@contextmanager
def approved_by(parties, job, *options):
    with ExitStack() as stack:
        yield [stack.enter_context(party.approving(job, *options)) for party in parties]
