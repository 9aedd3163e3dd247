"""Each example, run as a program, prints what numpy or a plain loop gives."""

import runpy
import sys
from collections import Counter

import numpy as np
import pytest

from davy import SparkContext
from tests.harness import ROOT

NODES = 12


@pytest.fixture
def run(sc, tmp_path, monkeypatch, capsys):
    """Runs an example with a file for each table of values, and gives each line's words."""

    def run(name, *arguments):
        argv = [name]
        for at, argument in enumerate(arguments):
            if not isinstance(argument, str):
                lines = "".join(" ".join(map(str, row)) + "\n" for row in argument)
                (argument := tmp_path / str(at)).write_text(lines)
            argv.append(str(argument))
        monkeypatch.setattr(sys, "argv", argv)
        monkeypatch.setattr(SparkContext, "stop", lambda self: None)
        runpy.run_path(str(ROOT / "examples" / "rdd" / f"{name}.py"), run_name="__main__")
        return [line.split() for line in capsys.readouterr().out.splitlines()]

    return run


@pytest.fixture
def random():
    return np.random.RandomState(7)


@pytest.fixture
def graph(random):
    """An adjacency matrix in which every node has an edge."""
    matrix = random.rand(NODES, NODES) < 0.2
    assert (matrix | matrix.T).any(axis=0).all()
    return matrix


def test_word_count(run, random):
    lines = [[f"w{n}" for n in random.zipf(1.5, 9)] for _ in range(300)]
    counts = Counter(word for line in lines for word in line)
    top = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))[:10]
    assert run("word_count", lines) == [[word, str(count)] for word, count in top]


def test_pagerank(run, graph):
    moves, ranks = graph / np.maximum(graph.sum(axis=1, keepdims=True), 1), np.ones(NODES)
    for _ in range(10):
        ranks = 0.15 + 0.85 * ranks @ moves
    printed = run("pagerank", np.argwhere(graph))
    assert [float(rank) for _, rank in printed] == pytest.approx(np.sort(ranks)[:-11:-1], abs=1e-4)
    assert all(abs(ranks[int(node)] - float(rank)) < 1e-4 for node, rank in printed)


def test_transitive_closure(run, graph):
    walks = sum(np.linalg.matrix_power(graph.astype(float), n) for n in range(1, NODES + 1))
    assert run("transitive_closure", np.argwhere(graph)) == [[str(np.count_nonzero(walks))]]


def test_shortest_paths(run, graph, random):
    lengths = np.where(graph, random.randint(1, 9, graph.shape), np.inf)
    edges = [(a, b, lengths[a, b]) for a, b in np.argwhere(graph)]
    np.fill_diagonal(lengths, 0)
    for via in range(NODES):
        lengths = np.minimum(lengths, lengths[:, [via]] + lengths[[via], :])
    reached = {str(node): length for node, length in enumerate(lengths[0]) if length < np.inf}
    assert len(reached) > 3
    assert {node: float(far) for node, far in run("shortest_paths", edges, "0")} == reached


def test_triangles(run, graph):
    simple = ((graph | graph.T) & ~np.eye(NODES, dtype=bool)).astype(int)
    count = np.trace(simple @ simple @ simple) // 6
    assert count > 0
    assert run("triangles", np.argwhere(graph)) == [[str(count)]]


def test_kmeans(run, random):
    points = random.randn(200, 2) + random.randint(0, 3, (200, 1)) * 3
    centres = points[:3]
    for _ in range(10):
        nearest = np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1)
        centres = np.array([points[nearest == at].mean(axis=0) for at in range(3)])
    assert np.array(run("kmeans", points, "3"), float) == pytest.approx(centres, abs=1e-4)


def test_logistic_regression(run, random):
    features = random.randn(200, 3)
    labels = (features @ [2, -1, 0] + random.randn(200) > 0).astype(int)
    weights = np.zeros(3)
    for _ in range(10):
        weights -= features.T @ (1 / (1 + np.exp(-features @ weights)) - labels) / 200
    (printed,) = run("logistic_regression", np.column_stack([labels, features]))
    assert np.array(printed, float) == pytest.approx(weights, abs=1e-4)


def test_matrix_product(run, random):
    left, right = random.randint(0, 3, (5, 7)), random.randint(0, 3, (7, 4))
    cells = ([(*at, matrix[tuple(at)]) for at in np.argwhere(matrix)] for matrix in (left, right))
    product = np.zeros((5, 4))
    for row, column, value in run("matrix_product", *cells):
        product[int(row), int(column)] += float(value)
    assert (product == left @ right).all()


def test_pearson(run, random):
    pairs = random.randn(300, 2) @ [[1, 0.5], [0, 1]] + 1e6
    ((printed,),) = run("pearson", pairs)
    assert float(printed) == pytest.approx(np.corrcoef(pairs.T)[0, 1], abs=1e-6)
