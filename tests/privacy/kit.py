"""A study in one home and one session, where a job takes tens of milliseconds.

One home can play every owner, since an offer's terms bind its own owner too.
"""

import json
import re
from contextlib import contextmanager
from itertools import count

import pytest

from davy import QueryError, jobs

ignore_consent = pytest.mark.filterwarnings("ignore:This job may run in simulated enclaves")

# A budget that a file's tests do not use up.
AMPLE = 1000
# The noise of a total to which one unit adds 4,000 steps is zero, but for one time in 10^10.
HUGE_EPSILON = 100_000
MAX_BUDGET = 1_000_000


class Study:
    """Proposes queries over the newest offer that it has made under each name."""

    def __init__(self, davy, spark):
        self.davy, self.spark, self.offers, self.report = davy, spark, {}, None
        self._numbers = count()

    def hold(self, **tables):
        for table, query in tables.items():
            self.spark.sql(f"CREATE OR REPLACE TABLE {table} AS {query}")

    def offer(self, table, **terms):
        path = self.new_file()
        jobs.offer(self.spark, table, path, **terms)
        self.offers[terms.get("name", table)] = path
        return path

    def show(self, table, **terms):
        return self.offer(table, **{"show": "*", **terms})

    def private(self, table, **terms):
        return self.offer(table, **{"aggregate": True, "unit": "id", "budget": AMPLE, **terms})

    def exact(self, table, *queries, **terms):
        return self.offer(table, **{"exact": True, "unit": "id", "allow": queries, **terms})

    def propose(self, query, offers=None):
        """A `Job`, whose file is its `path`."""
        path = self.new_file()
        job = jobs.propose(self.spark, query, offers or list(self.offers.values()), path)
        job.path = path
        return job

    def rows(self, query, offers=None):
        return self.propose(query, offers).run().to_pylist()

    def row(self, query):
        (row,) = self.rows(query)
        return row

    def refusal(self, query, offers=None):
        """The reason why a query cannot even be proposed."""
        with pytest.raises(QueryError) as refused:
            self.propose(query, offers)
        return str(refused.value)

    def failure(self, query):
        """The class of the error with which an accepted query's job fails."""
        job = self.propose(query)
        with pytest.raises(QueryError) as failed:
            job.run()
        return failed.value.getCondition()

    def spent(self, table):
        return spent(self.spark)[table]

    def run(self, job, **settings):
        """The rows of `job` in a new session, which may have another host. Keeps its `report`."""
        with self.davy.session(allow_simulated=True, **settings) as spark:
            rows = jobs.Job(spark, job.path).run(60).to_pylist()
            self.report = json.loads(spark._client.last_report())
        return rows

    @contextmanager
    def settings(self, **settings):
        for name, value in settings.items():
            self.spark.conf.set(f"davy.{name}", str(value))
        try:
            yield
        finally:
            for name in settings:
                self.spark.conf.unset(f"davy.{name}")

    def new_file(self):
        return self.davy.folder / f"study-{next(self._numbers)}"


class NoiselessStudy(Study):
    """Its private offers have so large an epsilon that the answers are the bounded totals.

    No budget pays for many such jobs, so it offers copies of a table, one after another.
    """

    def __init__(self, davy, spark):
        super().__init__(davy, spark)
        self._copies, self._terms_of_offer = {}, {}

    def hold(self, **tables):
        super().hold(**tables)
        self._copies = {table: copy for table, copy in self._copies.items() if table not in tables}

    def private(self, table, **terms):
        if not self._can_pay(table):
            self._copies[table] = f"{table}_{next(self._numbers)}"
            with self.settings(no_enclave=True):
                self.hold(**{self._copies[table]: f"SELECT * FROM {table}"})
        huge = {"name": table, "epsilon": HUGE_EPSILON, "budget": MAX_BUDGET}
        offer = super().private(self._copies[table], **huge, **terms)
        self._terms_of_offer[offer] = terms
        return offer

    def propose(self, query, offers=None):
        for table, offer in list(self.offers.items()):
            is_read = offer in self._terms_of_offer and re.search(rf"\b{table}\b", query)
            if is_read and not self._can_pay(table):
                self.private(table, **self._terms_of_offer[offer])
        return super().propose(query, offers)

    def _can_pay(self, table):
        return table in self._copies and self.spent(self._copies[table]) < MAX_BUDGET


@contextmanager
def studying(davy, kind=Study, **tables):
    """A study in the home of `davy`, which holds `tables`."""
    with davy.session(allow_simulated=True) as spark:
        study = kind(davy, spark)
        with study.settings(no_enclave=True):
            study.hold(**tables)
        yield study


def spent(spark):
    """The epsilon that each of a home's tables with a budget has spent, as `job list` has it."""
    lines = "\n".join(spark._client.joint.describe_budgets())
    found = re.findall(r"Privacy budget of (\w+):.*spent: epsilon ([\d.]+)", lines)
    return {table: float(epsilon) for table, epsilon in found}


def values(rows):
    """Each row as a tuple, without the ends of its intervals."""
    return [
        tuple(value for name, value in row.items() if not name.endswith(("_low", "_high")))
        for row in rows
    ]
