"""Davy reads what real Spark writes as Spark does, and Spark reads what Davy writes.

`interop.py` has the tables and the cases. One run of Spark serves every test here.
"""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.files.interop import CASES, contents
from tests.harness import ROOT, TIMEOUT_SECONDS, Davy
from tests.zones import KEY, machine_in

READINGS = [(name, reading) for name, case in CASES.items() for reading in case.readings]


@contextmanager
def session_in(zone, davy):
    with machine_in(zone), davy.session() as session:
        session.conf.set(KEY, zone)
        yield session


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("interop")


@pytest.fixture(scope="module")
def failed_writes(folder):
    """Has Davy write its files, and keeps each error for the test of its case."""
    davy, errors = Davy(folder / "writer"), {}
    for name, case in CASES.items():
        if case.davy_writes:
            with session_in(case.zone, davy) as session:
                try:
                    case.write(session, folder / "davy" / name)
                except Exception as error:
                    errors[name] = error
    return errors


@pytest.fixture(scope="module")
def answers(folder, failed_writes, spark_env):
    """What Spark read, by `WRITER/CASE/READING`."""
    done = subprocess.run(
        [sys.executable, "-m", "tests.files.interop", folder],
        cwd=ROOT,
        env=os.environ | spark_env | {"TZ": "UTC"},
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert done.returncode == 0, done.stderr[-4000:]
    return json.loads((folder / "answers.json").read_text())


def assert_same(found, expected):
    assert not isinstance(found, str), f"Spark failed: {found}"
    assert [column[:2] for column in found] == [column[:2] for column in expected]
    assert len(found[0][2]) == len(expected[0][2]), "the numbers of rows differ"
    differences = [
        f"{name}, row {row}: {value!r:.300}, not {right!r:.300}"
        for (name, _, values), (*_, rights) in zip(found, expected, strict=True)
        for row, (value, right) in enumerate(zip(values, rights, strict=True))
        if value != right
    ]
    assert not differences, "\n".join(differences)


@pytest.mark.parametrize(("name", "reading"), READINGS)
def test_davy_reads_sparks_files(davy, folder, answers, name, reading):
    with session_in(CASES[name].zone, davy) as session:
        found = CASES[name].read(session, folder / "spark" / name, reading)
    assert_same(found, answers[f"spark/{name}/{reading}"])


# `seal` types partition columns by its own rules.
@pytest.mark.parametrize(
    "name",
    [name for name, case in CASES.items() if not (case.is_text or "partitionBy" in case.options)],
)
def test_davy_seals_sparks_files(davy, folder, answers, name):
    zone = CASES[name].zone
    davy.ok("seal", folder / "spark" / name, "--table", "t", "--time-zone", zone)
    with session_in(zone, davy) as session:
        assert_same(contents(session.table("t")), answers[f"spark/{name}/typed"])


@pytest.mark.parametrize(
    ("name", "reading"), [(name, reading) for name, reading in READINGS if CASES[name].davy_writes]
)
def test_spark_reads_davys_files(failed_writes, answers, name, reading):
    if name in failed_writes:
        raise failed_writes[name]
    assert_same(answers[f"davy/{name}/{reading}"], answers[f"spark/{name}/{reading}"])
