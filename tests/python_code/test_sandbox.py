"""What a function can and cannot do in an enclave, and what is seen of it outside."""

import datetime
import inspect
import io
import logging
import os
import pathlib
import random
import signal
import subprocess
import sys
import time
import uuid
import warnings
from concurrent.futures import ThreadPoolExecutor
from operator import add
from random import random as draw

import pytest

from davy import QueryError, StoreError
from davy.code import interpreter
from davy.code.guest import stdlib
from davy.sql import functions as F
from tests.harness import alive, descendants, wait_for
from tests.hostile import Adversary


def once(sc, function):
    return sc.parallelize([0], 1).map(lambda _: function()).first()


def test_no_function_runs_here_not_even_for_the_last_merge(sc):
    def there(value):
        if sys.platform != "wasi":
            raise AssertionError("a function ran outside the enclave")
        return value

    def plus(a, b):
        return there(a + b)

    numbers = sc.parallelize([3, 1, 2, 4], 3)
    assert numbers.reduce(plus) == numbers.fold(0, plus) == numbers.treeReduce(plus) == 10
    assert numbers.aggregate(0, plus, plus) == numbers.treeAggregate(0, plus, plus) == 10
    assert (numbers.min(there), numbers.max(there)) == (1, 4)
    assert numbers.top(1, there) + numbers.takeOrdered(1, there) == [4, 1]
    pairs = numbers.keyBy(lambda n: n % 2)
    assert pairs.reduceByKeyLocally(plus) == {0: 6, 1: 4}
    assert pairs.sortByKey(keyfunc=there).values().collect() == [2, 4, 3, 1]
    assert pairs.partitionBy(2, there).lookup(1) == [3, 1]


def test_a_result_cannot_make_the_client_call_a_function(sc, tmp_path):
    target = str(tmp_path / "made")

    class Sly:
        def __reduce__(self):
            return exec, (f"import os; os.mkdir({target!r})",)

    with pytest.raises(QueryError, match=r"collecting a value that holds builtins\.exec"):
        once(sc, Sly)
    assert not os.path.exists(target)


def test_an_exception_names_the_users_own_lines(sc):
    def ratio(n):
        return 1 / n

    line = inspect.currentframe().f_lineno
    in_rdd = sc.parallelize([1, 0]).map(lambda n: ratio(n) + 1).collect
    in_udf = sc._session.range(2).select(F.udf(ratio)("id")).collect
    for action in (in_rdd, in_udf):
        with pytest.raises(QueryError) as caught:
            action()
        assert "ZeroDivisionError: division by zero" in str(caught.value)
        assert f'"{__file__}", line {line - 2}, in ratio\n    return 1 / n' in str(caught.value)
        assert "guest" not in str(caught.value)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda: open("data.txt"), "open is not supported: an enclave has no files"),  # noqa: SIM115
        (lambda: pathlib.Path("data.txt").read_text(), "an enclave has no files"),
        (lambda: os.listdir("."), "os.listdir is not supported"),
        (lambda: time.time(), "time.time is not supported: an enclave has no clock"),
        (time.perf_counter, "time.perf_counter is not supported"),
        (lambda: time.strftime("%Y"), "an enclave has no clock"),
        (lambda: datetime.datetime.now(), "datetime.now is not supported"),
        (lambda: datetime.date.today(), "date.today is not supported"),
        (lambda: __import__("socket"), "No module named 'socket'"),
        (lambda: sys.exit(3), "SystemExit: 3"),
        (lambda: (lambda f: f(f))(lambda f: f(f)), "RecursionError"),
        (lambda: [bytearray(1 << 28) for _ in range(16)], "davy.code_memory"),
    ],
)
def test_what_an_enclave_lacks_is_a_clear_error_and_the_session_goes_on(sc, function, message):
    with pytest.raises(QueryError, match=message):
        once(sc, function)
    assert once(sc, lambda: 1) == 1


def test_output_is_discarded(sc, capfd):
    def talk():
        print("a secret")
        print("a secret", file=sys.stderr, flush=True)
        warnings.warn("a secret", stacklevel=1)
        logging.getLogger("own").error("a secret")
        return "done"

    assert once(sc, talk) == "done"
    assert "secret" not in "".join(capfd.readouterr())


def test_each_task_has_random_numbers_of_its_own(sc):
    def numbers():
        return random.random(), draw(), random.Random().random(), uuid.uuid4(), os.urandom(8)

    assert len({*once(sc, numbers), *once(sc, numbers)}) == 10
    assert once(sc, lambda: random.Random(1).random()) == random.Random(1).random()


def test_the_library_works_without_its_files(sc):
    def uses():
        import base64, collections, csv, decimal, difflib, fractions, gzip, hashlib  # noqa: E401, I001
        import hmac, html, json, pprint, re, statistics, textwrap, unicodedata  # noqa: E401

        return [
            datetime.datetime.strptime("2 Jan 2020", "%d %b %Y").strftime("%A %j"),
            datetime.datetime.fromtimestamp(86400, datetime.timezone.utc).isoformat(),
            ["é".encode(name) for name in ("latin-1", "cp1252", "utf-16", "idna")],
            unicodedata.normalize("NFKD", "é\N{DEGREE SIGN}"),
            re.sub(r"(?i)(\w)\1", r"\1", "Aabb"),
            json.loads(json.dumps({"a": [1.5, None]}, indent=1)),
            list(csv.reader(['a,"b,c"'])),
            [hashlib.new(name, b"a").hexdigest() for name in ("md5", "sha1", "sha256", "sha3_256")],
            hmac.new(b"k", b"m", "sha256").hexdigest(),
            base64.b85encode(gzip.decompress(gzip.compress(b"abc", mtime=0))),
            f"{decimal.Decimal(1) / 7:,.5f} {fractions.Fraction('3/9')} {10**4000 // 7}",
            gzip.GzipFile(fileobj=io.BytesIO(gzip.compress(b"abc", mtime=0))).read(),
            sys.maxsize,
            statistics.stdev([1, 2, 4]),
            collections.Counter("abb").most_common(1),
            difflib.get_close_matches("appel", ["apple", "ape"]),
            (textwrap.fill("a b c", 3), html.unescape("&eacute;"), pprint.pformat({"a": 1})),
        ]

    assert once(sc, uses) == uses()
    names = [*stdlib.MODULES, *interpreter.MODULES]
    assert once(sc, lambda: [name for name in names if name not in sys.modules]) == []


def test_the_partition_of_a_key_is_a_secret_of_the_session(davy):
    def places():
        with davy.session() as spark:
            return spark.sparkContext.range(200).distinct(2).glom().map(set).first()

    first = places()
    assert 50 < len(first) < 150
    assert first != places()


def test_more_keys_than_are_combined_at_once(sc):
    pairs = sc.range(700_000, numSlices=1).map(lambda n: (n % 600_000, 1))
    assert pairs.reduceByKey(add, 2).values().countByValue() == {1: 500_000, 2: 100_000}


def test_a_loop_of_unions(sc):
    whole = part = sc.parallelize([1, 2], 1)
    for _ in range(100):
        whole = whole.union(part)
    assert whole.collect() == [1, 2] * 101


def test_accumulators_count_once_when_the_host_runs_each_task_twice(davy, kit):
    attempts = []

    def attempt(host, order):
        attempts.extend([host.run(order), host.run(order)])
        return attempts[-1]

    kit.adversary = Adversary(attempt=attempt)
    with davy.session(kit.env, partitions=2) as spark:
        sc = spark.sparkContext
        mapped, called = sc.accumulator(0), sc.accumulator(0)
        pairs = sc.parallelize(range(10), 4).map(lambda n: mapped.add(1) or (n % 3, n))
        frame = pairs.reduceByKey(add).toDF(["key", "total"])
        note = F.udf(lambda total: called.add(total) or total, "int")
        assert frame.select(note("total").alias("n")).groupBy().sum("n").first()[0] == 45
    assert len(attempts) > 8
    assert (mapped.value, called.value) == (10, 45)


def test_no_untrusted_part_sees_the_code_its_values_or_its_errors(davy, kit):
    seen = []

    def attempt(host, order):
        state = host.run(order)
        seen.extend(path.read_bytes() for path in davy.objects())
        return state

    def marker_in_a_name(word):
        return word + "marker in the text" + shared.value

    kit.adversary = Adversary(attempt=attempt)
    with davy.session(kit.env, partitions=2) as spark:
        shared = spark.sparkContext.broadcast("marker in a broadcast")
        words = spark.sparkContext.parallelize(["marker in the data"]).map(marker_in_a_name)
        frame = words.distinct().toDF("string").select(F.udf(marker_in_a_name)("value"))
        assert frame.first()[0].count("marker") == 5
        with pytest.raises(QueryError, match="marker in the data"):
            words.map(int).collect()
    assert seen
    assert not any(b"marker" in data for data in [*seen, kit.transcript()])


def test_an_endless_loop_stops_on_ctrl_c(sc, davy):
    once(sc, int)  # The interpreter is in the cache from here on.
    program = davy.folder / "endless.py"
    program.write_text(
        "from davy import SparkContext\n"
        "def spin(n):\n"
        "    while n: pass\n"
        "sc = SparkContext()\n"
        "sc.parallelize([0]).foreach(spin)\n"
        "try:\n"
        "    endless = sc.parallelize([1])\n"
        "    print('starting', flush=True)\n"
        "    endless.foreach(spin)\n"
        "except KeyboardInterrupt:\n"
        "    print(sc.range(4).sum())\n"
    )
    with davy.start(args=[sys.executable, program]) as process:
        assert process.stdout.readline() == "starting\n"
        enclaves = descendants(process.pid, "davy-enclave")
        before = _cpu_seconds(enclaves[0])
        wait_for(lambda: _cpu_seconds(enclaves[0]) >= before + 2)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[0] == "6\n"
        wait_for(lambda: not alive(enclaves))


def _cpu_seconds(pid):
    text = subprocess.check_output(["ps", "-o", "time=", "-p", str(pid)], text=True)
    return sum(float(part) * 60**at for at, part in enumerate(reversed(text.split(":"))))


def test_many_first_uses_build_one_interpreter(tmp_path, monkeypatch, capsys):
    builds = []

    def build(files, scratch):
        builds.append(scratch)
        time.sleep(0.2)
        (scratch / "built").write_text("whole")
        return scratch / "built"

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(interpreter, "_build", build)
    with ThreadPoolExecutor(4) as pool:
        texts = pool.map(lambda _: interpreter.component().read_text(), range(4))
    assert (list(texts), len(builds)) == (["whole"] * 4, 1)
    assert capsys.readouterr().err.count("\n") == 1

    interpreter.component().chmod(0o666)
    with pytest.raises(StoreError, match="another user can write"):
        interpreter.component()
