"""Holds the mechanism's scales, thresholds and margins to OpenDP.

OpenDP's samplers cannot be seeded, so this uses its privacy maps and its accuracy. The numbers are
in a table that the crate's own tests hold it to.
"""

import math
from typing import NamedTuple

import opendp.prelude as dp
import pytest

from tests.harness import ROOT

TABLE = ROOT / "crates/privacy/tests/privacy/reference.txt"
LINES = [line for line in TABLE.read_text().splitlines() if line and not line.startswith("#")]

dp.enable_features("contrib")


class Job(NamedTuple):
    epsilon: float
    delta: float
    groups: int
    rows: int
    unit_scale: float | None
    threshold: int | None
    count_scale: float | None
    count_margin: int | None
    high: int | None
    sum_scale: float | None
    sum_margin: int | None

    @classmethod
    def parse(cls, line):
        def number(field):
            return int(field) if field.isdigit() else float(field)

        return cls(*(None if field == "-" else number(field) for field in line.split()))


JOBS = [Job.parse(line) for line in LINES]


def each(jobs):
    return pytest.mark.parametrize("job", jobs, ids=lambda job: str(JOBS.index(job) + 1))


def epsilon_of_totals(scale, distance):
    """Returns the cost of noisy totals that one unit moves by `distance` in all."""
    space = dp.vector_domain(dp.atom_domain(T="i64")), dp.l1_distance(T="i64")
    return dp.m.make_laplace(*space, scale=float(scale)).map(distance)


def cost_of_groups(job, threshold):
    """Returns the epsilon and delta of showing the groups with at least `threshold` noisy units."""
    domain = dp.map_domain(dp.atom_domain(T=str), dp.atom_domain(T="i64"))
    metric = dp.l01inf_distance(dp.absolute_distance(T="i64"))
    # OpenDP's delta is the chance of exceeding its threshold, and ours is that of reaching it.
    measurement = dp.m.make_laplace_threshold(domain, metric, float(job.unit_scale), threshold - 1)
    return measurement.map((job.groups, job.groups, 1))


@each(JOBS)
def test_the_scales_spend_epsilon_in_equal_shares(job):
    shares = []
    if job.threshold:
        shares.append(cost_of_groups(job, job.threshold)[0])
    if job.count_scale:
        shares.append(epsilon_of_totals(job.count_scale, job.groups * job.rows))
    if job.sum_scale:
        shares.append(epsilon_of_totals(job.sum_scale, job.groups * job.rows * job.high))
    assert shares == pytest.approx([job.epsilon / len(shares)] * len(shares), rel=1e-9)


@each([job for job in JOBS if job.threshold])
def test_the_threshold_keeps_within_delta_and_is_near_the_least_that_does(job):
    assert cost_of_groups(job, job.threshold)[1] <= job.delta
    # Ours bounds the noise's tail by `exp(-x / scale)`, which is up to twice the true one.
    spare = math.ceil(job.unit_scale * math.log(2))
    assert cost_of_groups(job, job.threshold - spare - 1)[1] > job.delta


@each(JOBS)
def test_a_margin_is_the_last_integer_below_the_accuracy(job):
    for scale, margin in [(job.count_scale, job.count_margin), (job.sum_scale, job.sum_margin)]:
        if scale:
            assert (
                margin < dp.discrete_laplacian_scale_to_accuracy(float(scale), 0.05) <= margin + 1
            )
