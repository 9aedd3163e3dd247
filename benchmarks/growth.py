"""TPC-H at one scale factor and at ten times that, under the same memory cap.

Only the smaller scale has an untimed round.
"""

from collections.abc import Iterator

from benchmarks import markdown
from benchmarks.options import Options
from benchmarks.race import race
from benchmarks.tpc import TPCH, duckdb_on
from benchmarks.workspace import workspace

DEFAULTS = Options(rounds=1)

_CAP = "2G"


def run(options: Options) -> Iterator[str]:
    queries, totals = options.chosen(TPCH), {}
    for scale in (options.scale, 10 * options.scale):
        files = TPCH.files(scale)
        with (
            workspace(files) as sealed,
            sealed.engine(memory=_CAP) as davy,
            duckdb_on(files) as reference,
        ):
            # The small run would otherwise pay for the enclave's start, and flatter the ratio.
            warm_ups = int(scale == options.scale)
            times = race({"Davy": davy}, queries, reference, options.rounds, warm_ups)
            totals[scale] = times.totals()[0]
    rows = [
        [f"{scale:g}", markdown.seconds(total), markdown.ratio(total, totals[options.scale])]
        for scale, total in totals.items()
    ]
    yield markdown.table(["Scale factor", "Total", "Ratio"], rows)
    yield f"TPC-H with `--memory {_CAP}`, {options.timing}."
