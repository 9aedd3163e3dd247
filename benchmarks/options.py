"""The command-line options of a benchmark."""

from dataclasses import dataclass

from benchmarks.tpc import Suite


@dataclass(frozen=True)
class Options:
    scale: float = 1
    rounds: int = 5
    queries: tuple[int, ...] = ()
    """The numbers of the queries to run, or empty to run all."""
    tasks: int = 256
    """The most tasks in a stage, for `scaling`."""
    chart: str = ""
    """The file in which `tpch` draws its chart, or empty for no chart."""
    connect: str = ""
    """The Spark Connect server for `cluster` and `exposed`, or empty to start a cluster."""

    @property
    def timing(self) -> str:
        return "one round" if self.rounds == 1 else f"medians of {self.rounds} rounds"

    def chosen(self, suite: Suite) -> dict[int, str]:
        """Return the chosen queries of `suite`, by number."""
        texts = suite.queries()
        for number in self.queries:
            if number not in texts:
                raise SystemExit(f"{suite.name} has queries 1 to {len(texts)}, and no {number}")
        return {number: texts[number] for number in self.queries or texts}
