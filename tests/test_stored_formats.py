"""A home and a store of each format version keep opening. The fixtures' keys protect nothing."""

import json
import shutil
from pathlib import Path

import pytest

from tests.harness import Davy

FIXTURES = sorted(path for path in (Path(__file__).parent / "formats").iterdir() if path.is_dir())


@pytest.fixture(params=FIXTURES, ids=lambda path: path.name)
def stored(request, tmp_path):
    return Davy(shutil.copytree(request.param, tmp_path / "stored"))


def check_answers(davy, answers, env=None):
    expected = json.loads(answers.read_text(encoding="utf-8"))
    assert {query: davy.rows(query, env=env) for query in expected} == expected


def test_every_version_opens_whole_and_can_be_added_to(stored):
    stored.ok("verify")
    check_answers(stored, stored.folder / "answers.json")
    stored.ok("sql", "INSERT INTO kinds SELECT * FROM kinds")
    stored.ok("vacuum", "--purge")
    stored.ok("verify")


def test_the_backup_restores(stored):
    env = {"DAVY_HOME": stored.folder / "restored", "DAVY_PASSPHRASE": "fixture"}
    stored.ok("key", "restore", stored.folder / "backup", env=env)
    check_answers(stored, stored.folder / "answers.json", env)


def test_the_colleague_still_follows(stored):
    check_answers(
        stored, stored.folder / "answers.json", {"DAVY_HOME": stored.folder / "colleague"}
    )
