"""The study in docs/owners.md, run as it is written."""

import duckdb

from tests import datasets
from tests.docs import pages

PLAIN = """
    SELECT manufacturer, count(*), round(avg(arr_delay), 1)
    FROM read_csv('{0}/flights.csv.gz', nullstr = 'NA') AS flights
    JOIN read_csv('{0}/planes.csv', nullstr = 'NA') AS planes USING (tailnum)
    GROUP BY 1 HAVING count(DISTINCT tailnum) >= 20 AND count(*) >= 100 ORDER BY 2 DESC"""


def test_the_guide(tmp_path):
    (tmp_path / "study.py").write_text(pages.blocks("owners", "python")[0])
    commands = [*pages.blocks("owners", "sh"), "python study.py > python.out"]
    transcript = pages.run(commands, tmp_path)

    # The owner who approves and the owner who runs write at the same time, in either order.
    shown, answer = pages.blocks("owners", "text")
    pages.assert_shows(transcript, [shown])
    pages.assert_shows(transcript, [answer])
    expected = duckdb.sql(PLAIN.format(datasets.folder())).fetchall()
    assert answer.splitlines()[1:] == [",".join(map(str, row)) for row in expected]
    assert str([count for _, count, _ in expected]) in (tmp_path / "python.out").read_text()
