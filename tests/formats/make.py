"""`python -m tests.formats.make FOLDER` writes a fixture. An old one is never made again."""

import json
import shutil
import sys

from tests.harness import Davy

ROW = """true AS yes, 1Y AS tiny, 2S AS small, {0} AS n, 4L AS big, 1.5F AS single, -0D AS wide,
    12.34 AS money, 'é' AS text, X'00ff' AS bytes, DATE'2024-02-29' AS day,
    TIMESTAMP'2024-02-29 01:02:03.456789' AS instant, TIMESTAMP_NTZ'2024-02-29' AS clock,
    INTERVAL 3 DAYS AS span, INTERVAL 14 MONTHS AS months, array('a', NULL) AS list,
    map('k', array(1)) AS lookup, named_struct('x', 1, 'y', 'z') AS pair"""
QUERIES = [f"SELECT * FROM kinds{version} ORDER BY n" for version in ("", " VERSION AS OF 1")]


def main():
    davy = Davy(sys.argv[1])
    colleague = {"DAVY_HOME": davy.folder / "colleague"}
    davy.ok("sql", f"CREATE TABLE kinds AS SELECT {ROW.format(1)}")
    davy.ok("key", "rotate")
    davy.ok("sql", f"INSERT INTO kinds SELECT {ROW.format(2)}")

    ours, theirs = davy.ok("key", "show"), davy.ok("key", "show", env=colleague)
    davy.ok("key", "share", "kinds", "--with", theirs, "--output", davy.folder / "invitation")
    davy.ok("key", "accept", davy.folder / "invitation", "--from", ours, env=colleague)

    davy.ok("key", "passphrase", env={"DAVY_NEW_PASSPHRASE": "fixture"})
    davy.ok("key", "backup", davy.folder / "backup", env={"DAVY_PASSPHRASE": "fixture"})
    davy.ok("key", "passphrase", "--remove", env={"DAVY_PASSPHRASE": "fixture"})

    answers = json.dumps({query: davy.rows(query) for query in QUERIES}, indent=1)
    (davy.folder / "answers.json").write_text(answers + "\n")
    shutil.rmtree(davy.store / "jobs")


if __name__ == "__main__":
    main()
