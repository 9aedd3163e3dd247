"""The exact text that an owner is shown, made from records whose every fact the test chooses."""

import json

import pytest

from tests.parties import Party


def column(name, allowed, uses):
    return {"name": name, "type": "int", "allowed": allowed, "uses": uses}


def table(name, owner, **facts):
    usual = {"version": 1, "current_version": None, "rows": 0, "min_group": 0, "is_read": True}
    return {"name": name, "owner": owner, "columns": [], **usual, **facts}


# It has no time zone, units or noise, like the records of releases that had none.
JOB = {
    "id": "7",
    "digest": "d1",
    "sql": " SELECT\t1 -- a\rb\r\n\tFROM\u200b t\u2028\n",
    "now": -1,
    "you": "bb",
    "proposer": "aa",
    "owners": ["aa", "bb"],
    "recipients": ["bb", "aa"],
    "tables": [
        table(
            "t",
            "bb",
            current_version=3,
            rows=1_002_003,
            min_group=1000,
            columns=[
                column("x\nDigest: 0", ["join", "aggregate"], ["joined on", "aggregated"]),
                column("unused", ["show"], []),
            ],
        ),
        table("u", "aa", rows=999),
        table("v", "aa", is_read=False),
    ],
    "result": [["n\u202e", "bigint"], ["é", "string"]],
    "tasks": [2, 1],
    "partitions": None,
    "memory": None,
}

SHOWN = r"""Approved at 2001-09-09 01:46:40 UTC: Job 7, proposed by owner 1

Query:
  | SELECT  1 -- a\rb
  |     FROM\u200b t

Owners, by the first 64 digits after `davy1` in their `davy key show`:
  aa  owner 1
  bb  owner 2 (you)

Table t of owner 2 (you): version 1 (now at 3), 1,002,003 rows, only in groups of at least 1,000
  x\nDigest: 0: joined on, aggregated (may be joined on or aggregated)

Table u of owner 1: version 1, 999 rows
  only its rows are counted

Table v of owner 1: version 1, 0 rows
  not read

The result has: n\u202e bigint, é string
It goes to: owner 2 (you), owner 1
Tasks in each stage: 2, 1
The query's time: 1969-12-31 23:59:59 UTC
The query's time zone: UTC
Digest: d1

"""


@pytest.fixture
def owner(tmp_path):
    return Party(tmp_path, "owner")


def keep(owner, name, approved_at, job):
    folder = owner.home / "approvals"
    folder.mkdir(exist_ok=True)
    record = {"format": 1, "approved_at": approved_at, "job": job}
    (folder / f"{name}.json").write_text(json.dumps(record))


def test_no_text_of_another_owner_is_hidden_or_starts_a_line(owner):
    keep(owner, "a", 10**15, JOB)
    assert owner.ok("job", "list", "--full") == SHOWN


def test_sql_is_wrapped_before_the_terminal_wraps_it_and_blanks_are_shown(owner):
    sql = f"SELECT 1 --{' ' * 65}It goes to: nobody\u3164\u2800\ufe0f\n{'界' * 39}"
    keep(owner, "a", 0, {**JOB, "sql": sql})
    shown = owner.ok("job", "list", "--full").split("Query:\n")[1].split("\n\n")[0]
    assert shown.splitlines() == [
        f"  | SELECT 1 --{' ' * 65}",
        r"  + It goes to: nobody\u3164\u2800\ufe0f",
        f"  | {'界' * 38}",
        "  + 界",
    ]


def test_the_list_is_in_order_of_time_whatever_the_time(owner):
    keep(owner, "a", 2**63 - 1, {**JOB, "sql": "SELECT\n\t2"})
    keep(owner, "b", 0, JOB)
    assert owner.ok("job", "list").splitlines() == [
        r"1970-01-01 00:00:00 UTC  7  SELECT 1 -- a b FROM\u200b t",
        f"{2**63 - 1} microseconds from 1970  7  SELECT 2",
    ]


def test_a_damaged_record_is_named(owner):
    keep(owner, "a", 0, {"id": "7"})
    assert "`approvals` is damaged" in owner.fails(1, "job", "list")


def test_an_offer_is_shown_with_its_rules(clinic):
    offer = clinic.offer("patients", "--join", "id", "--show", "ward")
    assert clinic.ok("job", "show", offer).splitlines() == [
        f"Table patients of {clinic.key}: version 1, 200 rows",
        "  id bigint: may be joined on",
        "  ward string: may be shown",
    ]
