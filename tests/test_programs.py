"""PySpark programs, with their imports changed, print what they print on Spark."""

import re
import runpy
import sys

import pytest

from tests import datasets
from tests.harness import ROOT

PROGRAMS = sorted((ROOT / "tests" / "programs").glob("*.py"))


@pytest.mark.parametrize("partitions", [None, 6], ids=["uncut", "6 partitions"])
@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.stem)
def test_a_program_prints_sparks_output(program, partitions, davy, monkeypatch, capsys):
    ported = davy.folder / program.name
    ported.write_text(re.sub(r"(?m)^(from|import) pyspark\b", r"\1 davy", program.read_text()))
    monkeypatch.setattr(sys, "argv", [program.name, str(datasets.folder())])
    # The program's getOrCreate finds this session.
    with davy.session(partitions=partitions):
        runpy.run_path(str(ported), run_name="__main__")
    assert capsys.readouterr().out == program.with_suffix(".out").read_text()
