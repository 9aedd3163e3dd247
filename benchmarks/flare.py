"""The FLARE paper's eight workloads, written once with DataFrames, on Davy and on PySpark.

They are timed as in `python`. PageRank, k-means and logistic regression run five rounds; closure
and shortest paths run until nothing changes. k-means, logistic regression and Pearson correlation
mostly scan, so hashing and decryption weigh most there. PySpark's time for Pearson correlation
varies twofold between runs.
"""

from collections.abc import Iterator
from typing import Any

from benchmarks.markdown import versioned
from benchmarks.options import Options
from benchmarks.programs import Program, compare

DEFAULTS = Options(rounds=1)

ITERATIONS = 5
_AXES = ("x", "y", "z")

_ROWS = "FROM range($n) AS t(i)"
_UNIT = "(hash(i, {}) % 1000003) / 1000003".format
_TABLES = {
    # Each vertex has ten edges, to random vertices.
    "edges": f"SELECT i // 10 AS src, (hash(i) % ($n // 10))::BIGINT AS dst, "
    f"(1 + hash(i, 1) % 4)::BIGINT AS weight {_ROWS}",
    # Paths of three edges.
    "chains": f"SELECT i + i // 3 AS src, i + i // 3 + 1 AS dst {_ROWS}",
    # Each vertex has two edges, to nearby vertices.
    "mesh": f"SELECT i // 2 AS src, (src + 1 + i % 2 * 3 + hash(i) % 3)::BIGINT AS dst {_ROWS}",
    "points": f"SELECT {_UNIT(1)} + i % 4 AS x, {_UNIT(2)} + i % 2 AS y, {_UNIT(3)} AS z, "
    f"(x - y + {_UNIT(4)} > 1.5)::INT AS label {_ROWS}",
    # A sparse square matrix with two entries a row.
    "matrix": f"SELECT i // 2 AS r, (hash(i) % ($n // 2))::BIGINT AS c, {_UNIT(1)} AS v {_ROWS}",
}


def run(options: Options) -> Iterator[str]:
    records = int(options.scale * 10_000_000)
    chosen = [p for n, p in enumerate(_PROGRAMS.items(), 1) if n in (options.queries or [n])]
    yield compare(dict(chosen), _TABLES, records, options.rounds)
    yield f"{records:,} records in each table, {options.timing}, with {versioned('PySpark')}."


def pagerank(spark: Any, F: Any) -> list[float]:
    edges = spark.table("edges")
    ranks = edges.groupBy("src").agg(F.count("*").alias("degree")).withColumn("rank", F.lit(1.0))
    ranks = ranks.localCheckpoint()
    for _ in range(ITERATIONS):
        sent = edges.join(ranks, "src").groupBy(F.col("dst").alias("src"))
        received = sent.agg(F.sum(F.col("rank") / F.col("degree")).alias("total"))
        rank = (0.15 + 0.85 * F.coalesce("total", F.lit(0.0))).alias("rank")
        ranks = ranks.join(received, "src", "left").select("src", "degree", rank).localCheckpoint()
    return list(ranks.agg(F.sum("rank"), F.max("rank")).first())


def transitive_closure(spark: Any, F: Any) -> list[float]:
    steps = spark.table("chains").toDF("via", "dst")
    closure = fresh = spark.table("chains")
    counts = [fresh.count()]
    while counts[-1]:
        longer = fresh.toDF("src", "via").join(steps, "via").select("src", "dst")
        fresh = longer.subtract(closure).localCheckpoint()
        closure = closure.union(fresh)
        counts.append(fresh.count())
    return counts


def shortest_paths(spark: Any, F: Any) -> list[float]:
    edges = spark.table("edges")
    known = changed = spark.range(1).select(F.col("id").alias("src"), F.col("id").alias("far"))
    while not changed.isEmpty():
        reached = edges.join(changed, "src").groupBy(F.col("dst").alias("src"))
        offers = reached.agg(F.min(F.col("far") + F.col("weight")).alias("offer"))
        is_better = F.col("far").isNull() | (F.col("offer") < F.col("far"))
        best = known.join(offers, "src", "full")
        best = best.select("src", F.least("far", "offer").alias("far"), is_better.alias("changed"))
        best = best.localCheckpoint()
        known, changed = best.select("src", "far"), best.where("changed").select("src", "far")
    return list(known.agg(F.count("*"), F.sum("far"), F.max("far")).first())


def triangles(spark: Any, F: Any) -> list[float]:
    mesh = spark.table("mesh")
    wedges = mesh.toDF("a", "b").join(mesh.toDF("b", "c"), "b")
    return [wedges.join(mesh.toDF("a", "c"), ["a", "c"]).count()]


def k_means(spark: Any, F: Any) -> list[float]:
    points = spark.table("points")
    centres = [[k + 0.3, k % 2 + 0.3, 0.5] for k in range(4)]
    for _ in range(ITERATIONS):
        gaps = [[F.col(axis) - at for axis, at in zip(_AXES, c, strict=True)] for c in centres]
        far = points.select(*_AXES, *(sum(gap * gap for gap in each) for each in gaps))
        far = far.toDF(*_AXES, "a", "b", "c", "d").withColumn("least", F.least(*"abcd"))
        nearest = F.expr("CASE least WHEN a THEN 0 WHEN b THEN 1 WHEN c THEN 2 ELSE 3 END")
        means = far.groupBy(nearest.alias("k")).agg(*map(F.avg, _AXES))
        centres = [list(row[1:]) for row in sorted(means.collect())]
    return [at for centre in centres for at in centre]


def logistic_regression(spark: Any, F: Any) -> list[float]:
    points, features = spark.table("points"), [F.lit(1.0), *map(F.col, _AXES)]
    weights = [0.1] * len(features)
    for _ in range(ITERATIONS):
        margin = sum(f * w for f, w in zip(features, weights, strict=True))
        errors = points.withColumn("error", 1 / (1 + F.exp(-margin)) - F.col("label"))
        gradient = errors.agg(*(F.avg(F.col("error") * f) for f in features)).first()
        weights = [w - g for w, g in zip(weights, gradient, strict=True)]
    return weights


def matrix_product(spark: Any, F: Any) -> list[float]:
    matrix = spark.table("matrix")
    terms = matrix.toDF("i", "k", "a").join(matrix.toDF("k", "j", "b"), "k")
    square = terms.groupBy("i", "j").agg(F.sum(F.col("a") * F.col("b")).alias("v"))
    return list(square.agg(F.count("*"), F.sum(F.col("v") * F.col("v"))).first())


def pearson(spark: Any, F: Any) -> list[float]:
    return list(spark.table("points").agg(F.corr("x", "y"), F.corr("x", "label")).first())


_PROGRAMS: dict[str, Program] = {
    "PageRank": pagerank,
    "Transitive closure": transitive_closure,
    "Shortest paths": shortest_paths,
    "Triangle counting": triangles,
    "k-means": k_means,
    "Logistic regression": logistic_regression,
    "Matrix multiplication": matrix_product,
    "Pearson correlation": pearson,
}
