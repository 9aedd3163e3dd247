"""A function gives in an enclave what it gives here, or is refused before any job starts."""

import dataclasses
import enum
import functools
import importlib
import math
import subprocess
import sys
import textwrap
import threading
import urllib.parse
import zipfile
from collections import defaultdict, namedtuple
from contextlib import contextmanager
from hashlib import md5
from typing import ClassVar, Generic, NewType, TypedDict, TypeVar

import numpy
import pytest

from davy import QueryError, Row
from davy.sql import functions as F

INPUTS = [0, 1, 2, 5]
SCALE = 3
T = TypeVar("T")
Id = NewType("Id", int)


def is_even(n):
    return n == 0 or is_odd(n - 1)


def is_odd(n):
    return n != 0 and is_even(n - 1)


def logged(function):
    @functools.wraps(function)
    def wrapper(*args):
        return function.__name__, function(*args)

    return wrapper


@logged
@functools.cache
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


@functools.singledispatch
def depth_of(value):
    return 0


@depth_of.register
def _(value: list):
    return 1 + max(map(depth_of, value), default=0)


@contextmanager
def doubled(n):
    yield 2 * n


def with_a_manager(n):
    with doubled(n) as value:
        return value


def imports_for_itself(n):
    import statistics as stats
    from xml.etree import ElementTree

    from davy.sql import Row

    return Row(mean=stats.mean([n, 1]), tag=ElementTree.fromstring(f"<a{n}/>").tag)


def counter():
    total = 0

    def add(n):
        nonlocal total
        total += n

    return lambda n: add(n) or total


def local_recursion():
    def depth(n, *, step=lambda n: n - 1):
        return 1 + depth(step(n)) if n else 0

    return depth


class Shape(Generic[T]):
    __slots__ = ("__side",)
    CORNERS = 4

    def __init__(self, side):
        self.__side = side

    def times(self, n):
        return [self.__side * n for _ in range(self.CORNERS)]

    @classmethod
    def unit(cls):
        return cls(1)


class Tile(Shape[int]):
    def times(self, n):
        return sum(super().times(n))

    @functools.cached_property
    def area(self):
        return self.times(1) ** 2

    @staticmethod
    def twice(n):
        return 2 * n


@dataclasses.dataclass(frozen=True, slots=True)
class Point:
    x: int
    y: int = 7
    ORIGIN: ClassVar[int] = 0


@dataclasses.dataclass
class Tagged:
    name: str
    scale: dataclasses.InitVar[int] = 2
    tags: list = dataclasses.field(default_factory=list, kw_only=True)

    def __post_init__(self, scale):
        self.name *= scale

    def __repr__(self):
        return f"<{self.name} {self.tags}>"


class Planet(enum.Enum):
    EARTH = (1, "blue")
    MARS = (2, "red")
    TERRA = EARTH

    def __init__(self, place, colour):
        self.colour = colour

    def __str__(self):
        return self.colour


class Access(enum.IntFlag):
    READ = 1
    WRITE = 4


class Span(namedtuple("Span", "start end", defaults=[9])):
    def length(self):
        return self.end - self.start


class Entry(TypedDict):
    id: Id


@functools.total_ordering
class Rank:
    def __init__(self, n):
        self.n = n

    def __eq__(self, other):
        return self.n == other.n

    def __lt__(self, other):
        return self.n < other.n


def typed(n):
    def same(value: T) -> T:
        return value

    return Entry(id=Id(same(n))), Rank(n) >= Rank(2)


class Failure(Exception):
    pass


def recovers(n):
    try:
        raise Failure(n)
    except Failure as failure:
        return failure


# fmt: off
FUNCTIONS = {
    "three on a line": lambda: [lambda n: n + 1, lambda n: n + 1.0, lambda n: n - 1],
    "alike but for jumps": lambda: [lambda n: (n and 1) or 7, lambda n: n and (n - 1 or 7)],
    "after wide characters": lambda: ["é—é" and (lambda n: "é" * n), lambda n: "è" * n],
    "nested": lambda: [(lambda a: lambda n: (lambda: a - n)())(4)],
    "on several lines": lambda: [lambda n: n
        * 2  # A comment.
        + len("""a
    b""")],
    "defaults": lambda: [lambda n, at=at: n + at for at in range(3)],
    "globals and modules": lambda: [lambda n: math.floor(n * SCALE / 2), is_even, with_a_manager],
    "submodules": lambda: [lambda n: urllib.parse.quote(" " * n), imports_for_itself],
    "library functions": lambda: [lambda n: md5(bytes(n)).hexdigest(), math.sqrt, "{:03}".format],
    "decorated": lambda: [fibonacci, lambda n: depth_of([n, [[]] * n])],
    "shared cells": lambda: [counter(), local_recursion()],
    "partial": lambda: [functools.partial(lambda a, n, k: a * n + k, 2, k=1)],
    "generators": lambda: [lambda n: list(x for x in (lambda: (yield from range(n)))() if x)],  # noqa: C400
    "methods": lambda: [Tile(2).times, Tile.twice, lambda n: Tile.unit().area + n],
    "dataclasses": lambda: [Point, Tagged, lambda n: repr(Tagged("a", n, tags=[Point(n).y]))],
    "enums": lambda: [lambda n: (Planet.TERRA, str(Planet.MARS)), lambda n: Access(n & 5)],
    "tuples": lambda: [Span, lambda n: Span(n).length(), lambda n: Row("a", "b")(n, 1).asDict()],
    "exceptions": lambda: [lambda n: (isinstance(recovers(n), Failure), recovers(n).args)],
    "typing": lambda: [typed],
    "a class made there": lambda: [lambda n: namedtuple("Pair", "a b")(n, 1)],
}
# fmt: on


@pytest.mark.parametrize("make", FUNCTIONS.values(), ids=FUNCTIONS)
def test_a_function_gives_what_it_gives_here(sc, make):
    functions = make()
    # The shuffle has a second instance of the interpreter read what the first one made.
    there = sc.parallelize(INPUTS, 1).map(lambda n: [f(n) for f in functions]).repartition(1)
    results, here = there.collect(), [[f(n) for f in functions] for n in INPUTS]
    assert results == here
    assert repr(results) == repr(here)


def test_objects_are_keys_and_come_back_in_their_own_classes(sc):
    keys = [Point(1), Point(1.0), Planet.MARS, Span(1), (1, 9), Access.READ, 1, Point(2)] * 3
    counts = sc.parallelize(keys, 5).map(lambda key: (key, 1)).reduceByKey(lambda a, b: a + b, 7)
    expected = {Point(1): 6, Planet.MARS: 3, Span(1): 6, Access.READ: 6, Point(2): 3}
    assert sorted(counts.collect(), key=repr) == sorted(expected.items(), key=repr)


def test_keys_with_an_equality_of_their_own_meet(sc):
    class Caseless(str):
        def __eq__(self, other):
            return self.lower() == other.lower()

        def __hash__(self):
            return hash(self.lower())

    words = [Caseless(each) for letter in "abcdefgh" for each in (letter, letter.upper())]
    assert sc.parallelize(words, 16).distinct().count() == 8


def test_a_function_within_an_element_survives_a_shuffle_but_does_not_run_here(sc):
    tables = sc.parallelize([5]).map(lambda n: defaultdict(lambda: n + SCALE, a=1)).repartition(1)
    assert tables.map(lambda table: table["b"]).collect() == [8]
    (table,) = tables.collect()
    assert table == {"a": 1}
    with pytest.raises(QueryError, match="runs only in enclaves"):
        table["b"]


def test_functions_from_a_notebooks_cells(davy):
    cells = [
        "import math\nfrom davy import SparkContext\nnumbers = SparkContext().parallelize([17])",
        "class Root:\n    def of(self, n): return math.isqrt(n)",
        "%%time\n\ndef twice(n):\n    return 2 * Root().of(n)",
        "%time first = numbers.map(lambda n: twice(n) + 1).first()",
        "print('answers', first, numbers.map(lambda n: -twice(n)).first())",
    ]
    program = (
        "from IPython import InteractiveShell\n"
        f"for cell in {cells!r}: InteractiveShell.instance().run_cell(cell, store_history=True)"
    )
    variables = {**davy.env, "IPYTHONDIR": str(davy.folder)}
    assert b"answers 9 -8" in subprocess.check_output(
        [sys.executable, "-c", program], env=variables
    )


def test_a_program_on_the_command_line_has_source(davy):
    program = "from davy import SparkContext as C; print(C().range(4).map(lambda n: n * n).sum())"
    assert subprocess.check_output([sys.executable, "-c", program], env=davy.env) == b"14\n"


@pytest.fixture
def modules(tmp_path, monkeypatch):
    """Writes modules, by their paths, where they can be imported."""

    def write(files):
        for path, text in files.items():
            (tmp_path / path).parent.mkdir(exist_ok=True)
            (tmp_path / path).write_text(textwrap.dedent(text))
        importlib.invalidate_caches()

    monkeypatch.syspath_prepend(tmp_path)
    yield write
    for name in [name for name in sys.modules if name.startswith("own_")]:
        del sys.modules[name]


def test_a_result_cannot_call_a_function_of_a_module_that_was_sent(sc, modules):
    source = """
        CALLS = []

        def note():
            CALLS.append(1)

        class Sly:
            def __init__(self, *call):
                self.call = call

            def __reduce__(self):
                return self.call

        def sly(n):
            return Sly(type, (int,)) if n else Sly(note, ())
    """
    modules({"own_sly.py": source})
    sly = importlib.import_module("own_sly")
    for n, refusal in enumerate([r"calling the function own_sly\.note", "calls type"]):
        with pytest.raises(QueryError, match=refusal):
            sc.parallelize([n]).map(sly.sly).collect()
    assert sly.CALLS == []


def test_the_users_packages_go_too(sc, modules):
    modules(
        {
            "own_shop/__init__.py": "from .prices import Price",
            "own_shop/prices.py": """
                from dataclasses import dataclass
                from . import rates
                try:
                    import numpy
                except ImportError:
                    pass

                @dataclass
                class Price:
                    net: int
                    def gross(self):
                        return self.net * rates.TAX
            """,
            "own_shop/rates.py": "TAX = 2",
            "own_shop/late.py": "def tip(n): return n + 1",
            "own_lazy.py": "def negate(n): return -n",
        }
    )
    import own_shop.late

    def total(price):
        from own_lazy import negate

        return negate(own_shop.late.tip(price.gross())), price

    prices = sc.parallelize([4]).map(own_shop.Price).repartition(1)
    assert prices.map(total).collect() == [(-9, own_shop.Price(4))]
    assert "own_lazy" not in sys.modules


def test_an_installed_package_of_pure_python_goes_too(sc):
    from packaging.version import Version

    assert sc.parallelize(["1.10", "1.9"]).map(Version).max() == Version("1.10")


def test_only_the_parts_that_are_used_of_a_module_need_to_run(sc, modules):
    modules(
        {
            "own_tools.py": """
                import numpy
                from davy.sql import functions
                def clean(text): return text.strip()
                def norm(xs): return numpy.linalg.norm(xs)
            """
        }
    )
    import own_tools

    words = sc.parallelize([" a "])
    assert words.map(own_tools.clean).map(lambda w: own_tools.clean(w + "b ")).collect() == ["ab"]
    with pytest.raises(QueryError, match="the module numpy, which norm uses, is not supported"):
        words.map(lambda w: own_tools.norm(w)).collect()


def test_add_py_file(sc, modules, tmp_path):
    with zipfile.ZipFile(tmp_path / "deps.zip", "w") as archive:
        archive.writestr("own_zipped.py", "def triple(n): return 3 * n")
    sc.addPyFile(str(tmp_path / "deps.zip"))

    def triple(n):
        import own_zipped

        return own_zipped.triple(n)

    assert sc.parallelize([2]).map(triple).collect() == [6]


def test_a_file_that_has_changed_is_not_taken_for_the_function(sc, modules):
    modules({"own_edited.py": "make = lambda: lambda n: n + 1"})
    import own_edited

    modules({"own_edited.py": "make = lambda: lambda n: n - 100"})
    with pytest.raises(QueryError, match="has changed since it was loaded"):
        sc.parallelize([1]).map(own_edited.make()).collect()


def imports_pandas(n):
    import pandas

    return pandas


def imports_nothing_real(n):
    from no_such_module import thing

    return thing


def imports_socket(n):
    import socket

    return socket


@pytest.mark.parametrize(
    ("function", "refusal"),
    [
        (lambda n: numpy.sqrt(n), "the module numpy, which <lambda> uses, .* compiled code"),
        (numpy.sqrt, "the module numpy is"),
        (numpy.mean, "the module numpy is"),
        (functools.partial(max, numpy.float64(1)), "the module numpy is"),
        (imports_pandas, "the module pandas, which imports_pandas imports,"),
        (imports_nothing_real, "the module no_such_module, .* not installed"),
        (imports_socket, "the module socket, .* enclaves do not have"),
        (subprocess.getoutput, "the module subprocess is"),
        (eval("lambda n: n"), "the function <lambda>, whose source is missing"),
        (lambda n: F.lit(n), "the module davy.sql.functions, .* only in the program"),
        (functools.partial(max, threading.Lock()), "cannot be sent to enclaves .*lock"),
    ],
)
def test_what_cannot_run_is_refused_before_any_job(sc, function, refusal):
    shuffled = sc.parallelize(INPUTS).repartition(2)
    client = sc._session._client
    before = client.last_report()
    for use in (
        lambda: shuffled.map(function).collect(),
        lambda: shuffled.aggregate(0, max, function),
        lambda: F.udf(function)("id"),
    ):
        with pytest.raises(QueryError, match=refusal):
            use()
    assert client.last_report() == before


def test_the_programs_own_objects_are_refused(sc):
    numbers, spark, twice = sc.parallelize(INPUTS), sc._session, F.udf(abs)
    for name, function in {
        "RDD": lambda n: numbers.count(),
        "SparkContext": lambda n: sc.range(n),
        "SparkSession": lambda n: spark.range(n),
        "UserDefinedFunction": lambda n: twice(n),
    }.items():
        with pytest.raises(QueryError, match=f"a {name} within a function or an RDD is not supp"):
            numbers.map(function).collect()
