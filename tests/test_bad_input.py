"""Bad input and bad luck: one clear message, the right exit status, and no half-written table."""

import base64
import gzip
import os
import random
import re
import resource
import shutil
import signal
import subprocess
from contextlib import suppress

import pytest

from tests.harness import PENGUINS, alive, descendants, wait_for

COUNT = "SELECT count(*) AS n FROM penguins"
HEAVIEST = "SELECT max(body_mass_g) AS g FROM penguins"
ENDLESS = (
    "SELECT max(a.year * b.year + c.year * d.year + e.year) "
    "FROM penguins a, penguins b, penguins c, penguins d, penguins e"
)
DISK_BYTES = 256 * 1024


@pytest.mark.parametrize(
    "args",
    [
        (),
        ("nonsense",),
        ("sql", "SELECT 1", "-f", "query.sql"),
        ("sql", "SELECT 1", "--format", "xml"),
        ("sql", "SELECT 1", "--enclaves", "0"),
        ("sql", "SELECT 1", "--runner", "nonsense"),
        ("explain",),
        ("seal", "visits.csv"),
        ("seal", "--table", "visits"),
    ],
    ids=" ".join,
)
def test_wrong_usage(davy, args):
    assert re.search("Usage|nonsense", davy.fails(2, *args))


@pytest.mark.parametrize("name", ["DAVY_PARTITIONS", "DAVY_ALLOW_SIMULATED"])
def test_a_bad_environment_variable_is_named(davy, name):
    assert name in davy.fails(2, "sql", "SELECT 1", env={name: "perhaps"})


@pytest.mark.parametrize("option", ["--partitions", "--enclaves"])
def test_an_absurd_count_is_refused(davy, option):
    assert "up to 65536" in davy.fails(2, "sql", "SELECT 1", option, 2_000_000_000)


def test_a_missing_file(davy, tmp_path):
    assert "gone.csv" in davy.fails(1, "seal", PENGUINS, tmp_path / "gone.csv", "--table", "t")
    assert "gone.sql" in davy.fails(1, "sql", "-f", tmp_path / "gone.sql")
    assert "gone.toml" in davy.fails(1, "sql", "SELECT 1", "--policy", tmp_path / "gone.toml")
    assert davy.ok("tables") == ""


@pytest.mark.parametrize("row", [b"1,2,3", b"1", b"one,x", b"1,\xff\xfe"])
def test_a_malformed_row_is_located_and_writes_nothing(davy, tmp_path, row):
    file = tmp_path / "visits.csv"
    file.write_bytes(b"id,ward\n" + b"7,north\n" * 200_000 + row + b"\n8,south\n")
    message = davy.fails(1, "seal", file, "--table", "t", "--schema", "id INT, ward STRING")
    assert "visits.csv" in message
    assert "200002" in message.replace(",", "")
    assert davy.ok("tables") == ""
    assert not list(davy.store.rglob("*.parquet"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("empty.csv", b""),
        ("cut.csv.gz", gzip.compress(PENGUINS.read_bytes())[:-500]),
        ("cut.parquet", b"PAR1" + bytes(100)),
    ],
    ids=["empty", "gzip", "parquet"],
)
def test_a_damaged_file(davy, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert name in davy.fails(1, "seal", tmp_path / name, "--table", "t")
    assert davy.ok("tables") == ""


@pytest.mark.parametrize("mode", ["append", "overwrite"])
def test_a_failed_seal_leaves_the_old_version(penguins, tmp_path, mode):
    file = tmp_path / "more.csv"
    file.write_text(PENGUINS.read_text() + "too,few\n")
    penguins.fails(1, "seal", file, "--table", "penguins", "--null", "NA", "--mode", mode)
    assert penguins.rows(COUNT) == [{"n": 344}]


def test_appending_other_columns(penguins, tmp_path):
    (tmp_path / "other.csv").write_text("ward\nnorth\n")
    penguins.fails(1, "seal", tmp_path / "other.csv", "--table", "penguins", "--mode", "append")
    assert penguins.rows(COUNT) == [{"n": 344}]


def test_a_bad_schema(davy):
    message = davy.fails(1, "seal", PENGUINS, "--table", "t", "--schema", "species WIBBLE")
    assert "wibble" in message.lower()


@pytest.mark.parametrize(
    ("args", "word"),
    [
        (("sql", "SELEC 1"), "SELEC"),
        (("sql", "SELECT * FROM walruses"), "walruses"),
        (("sql", "SELECT tusks FROM penguins"), "tusks"),
        (("sql", "SELECT wibble(year) FROM penguins"), "wibble"),
        (("sql", "SELECT CAST(species AS INT) FROM penguins"), "cast"),
        (("sql", "DROP TABLE walruses"), "walruses"),
        (("explain", "SELECT * FROM walruses"), "walruses"),
        (("describe", "walruses"), "walruses"),
        (("drop", "walruses"), "walruses"),
    ],
)
def test_bad_sql_and_unknown_names(penguins, args, word):
    assert word.lower() in penguins.fails(1, *args).lower()


@pytest.mark.parametrize("query", ["", "SELECT '\udcff'"], ids=["empty", "not UTF-8"])
def test_a_query_that_is_not_text(davy, query):
    assert davy.fails(1, "sql", query).startswith("Error: ")


def test_a_failed_query_leaves_the_output_file_alone(penguins, tmp_path):
    output = tmp_path / "out.csv"
    output.write_text("earlier")
    penguins.fails(1, "sql", "SELECT CAST(species AS INT) FROM penguins", "--output", output)
    assert output.read_text() == "earlier"


@pytest.mark.parametrize("option", ["--output", "--report"])
@pytest.mark.parametrize("path", ["no-folder/file", "home"])
def test_an_unwritable_destination_is_found_before_anything_runs(penguins, option, path):
    message = penguins.fails(1, "sql", "DROP TABLE penguins", option, penguins.folder / path)
    assert path in message
    assert len(message.splitlines()) == 1
    assert penguins.ok("tables") == "penguins\n"


def test_a_store_that_lacks_the_homes_tables(penguins, tmp_path):
    message = penguins.fails(1, "sql", HEAVIEST, "--store", tmp_path / "another")
    assert f"no table penguins in the store {tmp_path / 'another'}" in message
    assert f"last saw one in {penguins.store}" in message
    hidden = penguins.store.rename(tmp_path / "hidden")
    assert "penguins" in penguins.fails(3, "sql", HEAVIEST)
    hidden.rename(penguins.store)
    assert penguins.rows(HEAVIEST) == [{"g": 6300}]


@pytest.mark.parametrize("option", ["--home", "--store"])
def test_a_home_or_store_that_is_a_file(davy, tmp_path, option):
    file = tmp_path / "in-the-way"
    file.touch()
    assert "in-the-way" in davy.fails(1, "seal", PENGUINS, "--table", "t", option, file)


@pytest.fixture
def small_disk(davy):
    """Makes the store small, and gives the options that a command needs to find it so."""
    davy.store.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", f"size={DISK_BYTES}", "tmpfs", davy.store]
    # Root in a container often may not mount.
    if os.geteuid() == 0 and subprocess.run(mount, capture_output=True).returncode == 0:
        yield {}
        subprocess.run(["umount", davy.store], check=True)
    else:
        limit = (DISK_BYTES, DISK_BYTES)
        yield {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit)}


def test_a_full_disk(davy, small_disk, tmp_path):
    davy.ok("seal", PENGUINS, "--table", "penguins", "--null", "NA")
    before = davy.objects()
    noise = random.Random(0)
    big = tmp_path / "big.csv"
    big.write_text("noise\n" + "".join(f"x{noise.randbytes(32).hex()}\n" for _ in range(50_000)))
    product = "SELECT md5(concat(a.body_mass_g, b.bill_length_mm)) AS m FROM penguins a, penguins b"

    for args in [
        ("seal", big, "--table", "big"),
        ("seal", big, "--table", "penguins", "--mode", "overwrite"),
        ("sql", f"CREATE TABLE big AS {product}"),
    ]:
        assert re.search("space|too large|full", davy.fails(1, *args, **small_disk))
        assert davy.objects() == before
    assert davy.ok("tables") == "penguins\n"
    assert davy.rows(HEAVIEST) == [{"g": 6300}]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs Linux's always-full device")
def test_a_full_disk_under_the_report_or_standard_output(penguins):
    assert "space" in penguins.fails(1, "sql", COUNT, "--report", "/dev/full")
    for args in [("sql", COUNT), ("tables",)]:
        with open("/dev/full", "w") as full:
            done = penguins.run(*args, stdout=full)
        assert done.returncode == 1
        assert "space" in done.stderr
        assert len(done.stderr.splitlines()) == 1


@pytest.mark.parametrize("host", ["/no/such/host", shutil.which("false"), shutil.which("true")])
def test_a_host_that_does_not_start(davy, host):
    assert re.search("host|enclave", davy.fails(1, "sql", "SELECT 1", env={"DAVY_HOST": host}))


@pytest.mark.parametrize("program", ["davy-enclave", "davy-host"])
def test_a_host_or_enclave_that_keeps_dying_is_an_error(penguins, program):
    with penguins.start("sql", ENDLESS) as process:

        def kill_until_it_gives_up():
            for pid in descendants(process.pid, program):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            return process.poll() is not None

        wait_for(kill_until_it_gives_up, seconds=60)
        stdout, stderr = process.communicate(timeout=10)
    assert (process.returncode, stdout) == (1, "")
    assert re.search("host|enclave", stderr)
    assert "Traceback" not in stderr


@pytest.mark.parametrize(
    ("send", "number"),
    [(os.killpg, signal.SIGINT), (os.kill, signal.SIGINT), (os.kill, signal.SIGTERM)],
    ids=["Ctrl-C", "SIGINT", "SIGTERM"],
)
def test_a_signal_stops_the_job_and_leaves_nothing(penguins, send, number):
    before = penguins.objects()
    with penguins.start("sql", ENDLESS) as process:
        started = wait_for(lambda: descendants(process.pid, "davy-enclave"))
        started += descendants(process.pid, "davy-host")
        send(process.pid, number)
        stdout, stderr = process.communicate(timeout=10)
        wait_for(lambda: not alive(started), seconds=5)
    assert (process.returncode, stdout, stderr.strip()) == (128 + number, "", "")
    assert penguins.objects() == before


def test_no_key_shows_in_a_message_plan_report_or_repr(penguins, spark, tmp_path):
    frame = spark.table("penguins")
    penguins.ok("sql", HEAVIEST, "--report", tmp_path / "report.json")
    shown = [
        (tmp_path / "report.json").read_text(),
        penguins.ok("explain", HEAVIEST, "--partitions", 2),
        penguins.ok("describe", "penguins"),
        penguins.fails(1, "sql", "SELECT CAST(species AS INT) FROM penguins"),
        penguins.fails(1, "sql", HEAVIEST, "--store", tmp_path / "another"),
        *(f"{each!r} {vars(each)}" for each in (spark, spark.conf, frame)),
    ]
    shutil.rmtree(penguins.store)
    text = "\n".join([*shown, penguins.fails(3, "sql", HEAVIEST)])

    files = [path for path in penguins.home.iterdir() if re.search("secret|key", path.name)]
    assert files
    for content in (file.read_bytes() for file in files):
        secret = content.strip()[-32:]
        for spelling in (secret.decode("latin-1"), secret.hex(), base64.b64encode(secret).decode()):
            assert spelling not in text
    assert not re.search(r"\[(\d{1,3}, ){15}", text), "Rust has printed an array of bytes"
