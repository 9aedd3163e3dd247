"""Whatever comes back in Spark's name, the client gives rows of the table or one clear error."""

import io
import struct
import sys

import pyarrow as pa
import pytest
from pyarrow import parquet

from davy import DavyError, IntegrityError, runners
from davy.runners import exposed_queries
from davy.runners.engine import WaveError
from tests.exposed import tables
from tests.harness import Davy

# It asks for a column of row ids, and then one of ciphertexts.
QUERY = "SELECT size, colour FROM things WHERE size > 0"

# A runner that answers every request with one file, over and over if it is to be endless.
RUNNER = """
import sys
reply = open(sys.argv[1], "rb").read()
for line in sys.stdin:
    while line == "\\n":
        sys.stdout.buffer.write(reply)
        sys.stdout.flush()
        if reply.endswith(b"cut"):
            sys.exit()
        if not reply.endswith(b" 0\\n"):
            break
"""


@pytest.fixture(scope="module")
def sealed(tmp_path_factory):
    davy = Davy(tmp_path_factory.mktemp("replies"))
    rows = pa.table({"size": [3, 4], "colour": ["teal", "plum"]})
    tables.seal(davy, "things", rows, "--expose=size=order")
    return davy


@pytest.fixture
def ask(sealed, monkeypatch, tmp_path):
    def ask(reply):
        (tmp_path / "reply").write_bytes(reply)
        command = [sys.executable, "-c", RUNNER, str(tmp_path / "reply")]
        monkeypatch.setattr(runners, "command", lambda *_: command)
        with sealed.session(runner="spark:local", trust_host=True, no_enclave=True) as session:
            return [tuple(row) for row in session.sql(QUERY).collect()]

    return ask


@pytest.fixture(scope="module")
def four(sealed):
    return parquet.read_table(tables.copies(sealed)[0])["c0"][1].as_py()


def chunk(row_id, ciphertext, length=None, rows=1, query=0):
    data = struct.pack("<qi", row_id, len(ciphertext) if length is None else length) + ciphertext
    return b"rows %d %d %d\n%s\n" % (query, rows, len(data), data)


def test_a_well_formed_reply_is_believed(ask, four):
    assert ask(chunk(1, four)) == [(4, "plum")]
    assert ask(chunk(0, four)) == [(4, "teal")]


@pytest.mark.parametrize(
    "reply",
    [
        lambda four: chunk(2, four),
        lambda four: chunk(-2, four),
        lambda four: chunk(1, four[::-1]),
        lambda four: chunk(1, four[:32]),
        lambda four: chunk(1, four + b"more", length=len(four)),
        lambda four: chunk(1, four, length=2**31 - 1),
        lambda four: chunk(1, four, length=-2),
        lambda four: chunk(1, four, rows=2**62),
        lambda four: chunk(1, four, query=1),
        lambda _: b"rows 0 1\n\n",
        lambda _: b"done\n\n",
    ],
)
def test_a_malformed_reply_is_an_integrity_failure(ask, four, reply):
    with pytest.raises(IntegrityError):
        ask(reply(four))


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (b"rows 0 1 1099511627776\n", "exceed the limit"),
        (b"rows 0 0 0\n", "exceed the limit"),
        (b"rows 0 80000000 960000000\n", "exceed the limit"),
        (b"rows 0 1 100\ncut", "the runner died"),
        (b"error \x1b[2Jno cores\n\n", r"^ \[2Jno cores"),
    ],
)
def test_a_reply_that_fails_or_never_ends_is_an_error(ask, reply, message):
    with pytest.raises(DavyError, match=message):
        ask(reply)


def stream(column):
    sink, batch = io.BytesIO(), pa.record_batch([column], ["v1"])
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write(batch)
    return sink.getvalue()


def test_the_runner_writes_rows_afresh():
    batch = pa.record_batch([[9, 7, None, 8], [b"x", b"ab", None, b""]], ["v1", "v2"]).slice(1)
    assert exposed_queries.encoded(batch) == struct.pack("<3q3i", 7, -1, 8, 2, -1, 0) + b"ab"


def test_the_runner_refuses_other_types_and_wild_offsets():
    sound = stream(pa.array([b"a" * 77, b"b"]))
    wild = sound.replace(struct.pack("<3i", 0, 77, 78), struct.pack("<3i", 0, 1 << 30, 78))
    assert wild != sound
    for reply in (stream(pa.array(["text"])), wild, sound[:-30], b"junk"):
        with pytest.raises(WaveError, match="other than ciphertexts"):
            list(map(exposed_queries.encoded, exposed_queries.batches_in(reply)))
