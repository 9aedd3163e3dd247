"""The study in docs/owners.md, run as it is written."""

import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import suppress

import duckdb

from tests import datasets
from tests.harness import ROOT, TIMEOUT_SECONDS, clean_environment

GUIDE = (ROOT / "docs" / "owners.md").read_text()

PLAIN = """
    SELECT manufacturer, count(*), round(avg(arr_delay), 1)
    FROM read_csv('{0}/flights.csv.gz', nullstr = 'NA') AS flights
    JOIN read_csv('{0}/planes.csv', nullstr = 'NA') AS planes USING (tailnum)
    GROUP BY 1 HAVING count(DISTINCT tailnum) >= 20 AND count(*) >= 100 ORDER BY 2 DESC"""


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", GUIDE, re.DOTALL | re.MULTILINE)


def test_the_guide(tmp_path):
    programs, python = tmp_path / "bin", shlex.quote(sys.executable)
    programs.mkdir()
    # The data's package is already installed.
    for name, line in {"davy": f"{python} -m davy", "python": python, "pip": "true"}.items():
        (programs / name).write_text(f'#!/bin/sh\nexec {line} "$@"\n')
        (programs / name).chmod(0o755)
    (tmp_path / "study.py").write_text(blocks("python")[0])
    script = "\n".join([*blocks("sh"), "python study.py > python.out"])
    env = {**clean_environment(), "PATH": f"{programs}:{os.environ['PATH']}"}
    with (tmp_path / "out").open("w") as out, (tmp_path / "err").open("w") as err:
        shell = subprocess.Popen(
            ["bash", "-ec", script],
            cwd=tmp_path,
            env=env,
            stdout=out,
            stderr=err,
            start_new_session=True,
        )
    try:
        assert shell.wait(TIMEOUT_SECONDS) == 0, (tmp_path / "err").read_text()
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(shell.pid, signal.SIGKILL)

    shown, answer = blocks("text")
    said = re.escape(shown).replace("…", ".*")
    assert re.search(said, (tmp_path / "err").read_text())
    assert answer in (tmp_path / "out").read_text()
    expected = duckdb.sql(PLAIN.format(datasets.folder())).fetchall()
    assert answer.splitlines()[1:] == [",".join(map(str, row)) for row in expected]
    assert str([count for _, count, _ in expected]) in (tmp_path / "python.out").read_text()
