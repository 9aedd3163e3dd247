"""PySpark programs, with their imports changed, print what they print on Spark."""

import re
import runpy
import sys

import pytest

from tests import datasets
from tests.harness import ROOT

PROGRAMS = sorted((ROOT / "tests" / "programs").glob("*.py"))
WITH_CODE = [program for program in PROGRAMS if program.stem.startswith("code_")]


@pytest.mark.parametrize("partitions", [None, 6], ids=["uncut", "6 partitions"])
@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.stem)
def test_a_program_prints_sparks_output(program, partitions, davy, monkeypatch, capsys):
    _check(program, davy, monkeypatch, capsys, partitions=partitions)


@pytest.mark.parametrize("program", WITH_CODE, ids=lambda program: program.stem)
def test_python_functions_run_on_a_spark_cluster(program, spark_cluster, davy, monkeypatch, capsys):
    settings = {"runner": spark_cluster.connect_url, "allow_simulated": True, "partitions": 2}
    _check(program, davy, monkeypatch, capsys, **settings)


def _check(program, davy, monkeypatch, capsys, **settings):
    ported = davy.folder / program.name
    ported.write_text(re.sub(r"(?m)^(from|import) pyspark\b", r"\1 davy", program.read_text()))
    monkeypatch.setattr(sys, "argv", [program.name, str(datasets.folder())])
    # The program's getOrCreate finds this session.
    with davy.session(**settings):
        runpy.run_path(str(ported), run_name="__main__")
    assert capsys.readouterr().out == program.with_suffix(".out").read_text()
