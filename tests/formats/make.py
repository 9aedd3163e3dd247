"""`TZ=UTC python -m tests.formats.make FOLDER` writes a fixture, with the release that it is to
stand for. A later release never makes it again.

| In the folder | Is |
|---|---|
| `store` | the store of all three homes |
| `home` | the owner of every table in `VERSIONS`, who has rotated its key once |
| `colleague` | a home with which `kinds` is shared, by `invitation` |
| `partner` | a home with a passphrase, which has run `joint.job` with the owner, and paid for it |
| `backup`, `plain-backup` | the owner's keys, with the passphrase and without |
| `answers.json` | what the release answered |
"""

import json
import re
import shutil
import sys

from tests.harness import Davy

PASSPHRASE = "fixture"
CONSENT = "--allow-simulated"

KINDS = """true AS yes, 1Y AS tiny, 2S AS small, {0} AS n, 4L AS big, 1.5F AS single, -0D AS wide,
    12.34 AS money, 'é' AS text, X'00ff' AS bytes, DATE'2024-02-29' AS day,
    TIMESTAMP'2024-02-29 01:02:03.456789' AS instant, TIMESTAMP_NTZ'2024-02-29' AS clock,
    INTERVAL 3 DAYS AS span, INTERVAL 14 MONTHS AS months, array('a', NULL) AS list,
    map('k', array(1)) AS lookup, named_struct('x', 1, 'y', 'z') AS pair"""

# The files that are sealed, by name.
FILES = {
    "visits.csv": "n,ward,days\n1,east,3\n2,west,\n3,east,5\n",
    "more-visits.csv": "n,ward,days\n4,,7\n5,west,2\n",
    "nested.jsonl": '{"n": 1, "stays": [{"ward": "east", "beds": [[1, null], []]}, null]}\n'
    '{"n": 2, "stays": []}\n{"n": 3, "stays": null}\n',
    "cells.csv": "n,name,grade,cost,score,day,seen,paid\n"
    "1,Zoë,a,-1.25,0.5,1969-12-31,2024-02-29 22:30:00,true\n2,,b,,,,,\n",
    "teams.csv": "n,city,floor\n1,Braga,-1\n2,Porto,4\n3,,2\n",
    "staff.csv": "n,boss,role,age\n1,,chief,61\n2,1,nurse,29\n",
    "more-staff.csv": "n,boss,role,age\n3,1,nurse,\n4,2,porter,35\n",
    "claims.csv": "visit,cost\n1,10\n3,30\n3,5\n5,50\n",
}
CELLS = (
    "n INT, name STRING, grade STRING, cost DECIMAL(6,2), score DOUBLE, day DATE, seen TIMESTAMP, "
    "paid BOOLEAN"
)

# The versions that each of the owner's tables still has.
VERSIONS = {
    "cells": [1, 2],
    "kinds": [1, 2],
    "nested": [2],
    "staff": [1, 2],
    "teams": [1],
    "visits": [1, 2, 3],
}
KEPT = "SELECT ward, count(*) AS n, sum(days) AS days FROM visits GROUP BY ward ORDER BY ward"
JOINT = (
    "SELECT ward, count(*) AS n, sum(cost) AS cost FROM visits JOIN claims ON n = visit "
    "GROUP BY ward ORDER BY ward"
)
# At this epsilon the noise is zero, and a group needs two units.
EPSILON = 100_000
PRIVATE = (
    *("--aggregate=cost", "--unit=visit", "--bounds=cost=0:100", "--max-groups=1", "--max-rows=2"),
    *(f"--epsilon={EPSILON}", f"--budget={5 * EPSILON}"),
)


def environment(davy, home):
    """The variables that make a command run in another of the folder's homes."""
    return {"DAVY_HOME": davy.folder / home, "DAVY_PASSPHRASE": PASSPHRASE}


def run_jointly(davy, job):
    """The rows that the owner gets, while the partner approves."""
    partner = environment(davy, "partner")
    with davy.start("job", "approve", job, "--yes", CONSENT, env=partner) as approving:
        rows = davy.ok("job", "run", job, "--yes", CONSENT, "--wait=120", "--format=json")
        approving.terminate()
        approving.wait()
    return json.loads(rows)


def propose_jointly(davy, job):
    """Has the owner and the partner offer their tables, and writes the proposal of `JOINT`."""
    visits, claims = davy.folder / "visits.offer", davy.folder / "claims.offer"
    davy.ok("job", "offer", "visits", "--join=n", "--show=ward", "--output", visits)
    davy.ok(
        "job", "offer", "claims", *PRIVATE, "--output", claims, env=environment(davy, "partner")
    )
    davy.ok("job", "propose", JOINT, "--offer", visits, claims, "--output", job)


def spent(davy):
    """The epsilon that the partner's table has spent."""
    listed = davy.ok("job", "list", env=environment(davy, "partner"))
    return sum(map(int, re.findall(r"spent: epsilon (\d+)", listed)))


def reused(davy, query):
    """The rows under `--reuse`, and what the report says was reused."""
    report = davy.folder / "report.json"
    rows = davy.rows(query, "--reuse", "--report", report)
    counts = json.loads(report.read_text())["reuse"]
    report.unlink()
    return rows, counts


def main():
    davy = Davy(sys.argv[1])
    davy.folder.mkdir()
    write_under_the_first_key(davy)
    davy.ok("key", "rotate")
    write_under_the_second_key(davy)
    share(davy)
    back_up(davy)
    answers = {"joint": run_a_joint_job(davy), "kept": keep_results(davy), "tables": {}}
    answers["spent"] = spent(davy)
    for table, versions in VERSIONS.items():
        rows = {
            v: davy.rows(f"SELECT * FROM {table} VERSION AS OF {v} ORDER BY n") for v in versions
        }
        answers["tables"][table] = {"rows": rows, "history": davy.rows(f"DESCRIBE HISTORY {table}")}
    (davy.folder / "answers.json").write_text(json.dumps(answers, indent=1) + "\n")
    shutil.rmtree(davy.store / "jobs")


def write_under_the_first_key(davy):
    davy.ok("sql", f"CREATE TABLE kinds AS SELECT {KINDS.format(1)}")
    seal(davy, "visits.csv", "visits")
    declared = ["--oblivious", "--unique=n", "--width=name=6", "--distinct=grade=2"]
    seal(davy, "cells.csv", "cells", "--schema", CELLS, *declared)
    seal(davy, "teams.csv", "teams", "--expose=city=equality", "--expose=floor=order")

    davy.ok("sql", "CREATE TABLE nested AS SELECT 1 AS n")
    seal(davy, "nested.jsonl", "nested", "--mode=overwrite")
    davy.ok("vacuum", "nested", "--purge")

    davy.ok("sql", "CREATE TABLE dropped AS SELECT 1 AS n")
    davy.ok("sql", "DROP TABLE dropped")


def write_under_the_second_key(davy):
    davy.ok("sql", f"INSERT INTO kinds SELECT {KINDS.format(2)}")
    seal(davy, "more-visits.csv", "visits", "--mode=append")
    davy.ok("sql", "DELETE FROM visits WHERE n = 2")
    davy.ok(
        "sql",
        "INSERT INTO cells SELECT n + 2, name, grade, -cost, score, day, seen, NOT paid FROM cells",
        "--oblivious",
    )

    exposed = ["n=equality:people", "boss=equality:people", "role=equality", "age=order"]
    seal(davy, "staff.csv", "staff", *(f"--expose={each}" for each in exposed))
    seal(davy, "more-staff.csv", "staff", "--mode=append")


def share(davy):
    colleague, invitation = environment(davy, "colleague"), davy.folder / "invitation"
    ours, theirs = davy.ok("key", "show"), davy.ok("key", "show", env=colleague)
    davy.ok("key", "share", "kinds", "--with", theirs, "--output", invitation)
    davy.ok("key", "accept", invitation, "--from", ours, env=colleague)


def back_up(davy):
    davy.ok("key", "backup", davy.folder / "plain-backup")
    davy.ok("key", "passphrase", env={"DAVY_NEW_PASSPHRASE": PASSPHRASE})
    davy.ok("key", "backup", davy.folder / "backup", env={"DAVY_PASSPHRASE": PASSPHRASE})
    davy.ok("key", "passphrase", "--remove", env={"DAVY_PASSPHRASE": PASSPHRASE})


def run_a_joint_job(davy):
    partner, job = environment(davy, "partner"), davy.folder / "joint.job"
    seal(davy, "claims.csv", "claims", env=partner)
    davy.ok("key", "passphrase", env={**partner, "DAVY_NEW_PASSPHRASE": PASSPHRASE})

    propose_jointly(davy, job)
    return run_jointly(davy, job)


def keep_results(davy):
    rows, _ = reused(davy, KEPT)
    assert reused(davy, KEPT)[1]["queries"] == 1
    assert reused(davy, f"{KEPT} DESC")[1]["parts"] == 1
    return rows


def seal(davy, name, table, *options, env=None):
    file = davy.folder / name
    file.write_text(FILES[name], encoding="utf-8")
    davy.ok("seal", file, "--table", table, *options, env=env)
    file.unlink()


if __name__ == "__main__":
    main()
