"""No output lands in a store or a home, or replaces keys."""

import json
from pathlib import Path

import pytest

from davy import QueryError, StoreError, code, jobs
from tests.losses.kit import PATIENTS, colleague, contents, mode, patients, restored

SERVE = ("reuse", "serve", "--listen", "127.0.0.1:0")
WRITERS = {
    "backup": lambda key: ("key", "backup"),
    "share": lambda key: ("key", "share", "visits", "--with", key, "--output"),
    "sql": lambda key: ("sql", PATIENTS, "--output"),
    "report": lambda key: ("sql", PATIENTS, "--report"),
    "unseal": lambda key: ("unseal", "visits", "--output"),
    "offer": lambda key: ("job", "offer", "visits", "--show=*", "--output"),
    "propose": lambda key: ("job", "propose", PATIENTS, "--offer", "offer", "--output"),
}
# These would need another owner, a compiler or a service to get any further than the refusal.
REFUSERS = {
    "run": lambda key: ("job", "run", "job", "--output"),
    "approve": lambda key: ("job", "approve", "job", "--report"),
    "code": lambda key: ("code", "build", "a.c", "--output"),
    "policy": lambda key: (*SERVE, "--application", key, "--write-policy"),
}


@pytest.fixture
def key(owner):
    """A colleague's public key, once the files that the commands read are there."""
    Path("a.c").touch()
    with owner.session() as spark:
        jobs.offer(spark, "visits", "offer", show="*")
        spark._client.key_admin.back_up("backup.csv")
    return colleague(owner).ok("key", "show").strip()


@pytest.mark.parametrize("name", WRITERS | REFUSERS)
def test_no_command_writes_into_the_store_or_over_keys(owner, key, name):
    before = contents(owner.folder)
    causes = {
        owner.store / "file.csv": "inside the store",
        owner.home / "file.csv": "inside the home",
        "backup.csv": "holds keys",
    }
    for path, cause in causes.items():
        assert cause in owner.fails(1, *(WRITERS | REFUSERS)[name](key), path, timeout=60)
    assert contents(owner.folder) == before


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_beside_the_store_is_written_and_private(owner, key, name):
    file = owner.store.with_name("store-export.csv")
    owner.ok(*WRITERS[name](key), file)
    assert mode(file) == 0o600


def test_the_store_is_known_by_any_path(owner, work):
    Path("folder").symlink_to(owner.store)
    Path("dangling").symlink_to(owner.store / "file")
    (owner.store / "out").symlink_to(work)
    (names,) = owner.store.glob("*/names")
    paths = ["../../store/file", "folder/file", "dangling", "folder/out/file", names / "file"]
    with owner.session() as spark:
        before = contents(owner.folder)
        for path in paths:
            with pytest.raises(QueryError, match="inside the store"):
                jobs.offer(spark, "visits", path, show="*")
            with pytest.raises(QueryError, match="inside the store"):
                spark.table("visits").write.csv(path)
        assert contents(owner.folder) == before


def test_the_store_is_known_by_any_setting_and_before_its_first_table(davy):
    Path("link").symlink_to(davy.store)
    for store in (davy.store, f"file://{davy.store}", "../../store/", "link"):
        message = davy.fails(1, "sql", "SELECT 1", "--store", store, "--output", davy.store / "a")
        assert "inside the store" in message


def test_another_store_and_home_are_known_by_their_files(owner):
    other = colleague(owner)
    other.env["DAVY_STORE"] = str(other.store)
    assert "inside the store" in other.fails(1, "key", "backup", owner.store / "backup")
    for name in ("root.key", "tables.json"):
        assert "inside the home" in other.fails(1, "sql", "SELECT 1", "--output", owner.home / name)
    assert patients(owner) == [1, 2, 3]


def test_a_folder_that_only_looks_like_a_home_or_a_store_is_written_to(owner):
    owner.ok("key", "backup", "root.key")
    owner.ok("sql", PATIENTS, "--output", "rows.csv")
    for name in ("heads", "names"):
        Path("shared", "0" * 32, name).mkdir(parents=True)
    Path("shared").chmod(0o1777)
    owner.ok("sql", PATIENTS, "--output", "shared/rows.csv")
    assert Path("rows.csv").read_text() == Path("shared/rows.csv").read_text() != ""


def test_a_path_that_leads_nowhere_is_refused(davy):
    Path("loop").symlink_to("loop")
    Path("back").symlink_to("missing/../back")
    for path in ("loop", "back", "missing/../../../store/file", ""):
        assert f"cannot write '{path}'" in davy.fails(1, "sql", "SELECT 1", "--output", path)


def test_no_function_writes_into_the_store(owner, key):
    target = owner.store / "out"
    Path("parts").mkdir()
    Path("parts/k=1").symlink_to(owner.store)
    with owner.session() as spark:
        frame, before = spark.sql("SELECT 'Ada' AS name, 1 AS k"), contents(owner.store)
        writes = [
            lambda: frame.write.parquet(f"file:{target}/deeper"),
            lambda: frame.write.partitionBy("k").json("parts", "append"),
            lambda: spark.sparkContext.emptyRDD().saveAsTextFile(str(target)),
            lambda: jobs.propose(spark, PATIENTS, ["offer"], target),
            lambda: code.build("a.c", target),
        ]
        for write in writes:
            with pytest.raises(QueryError, match="inside the store"):
                write()
        assert contents(owner.store) == before


def test_a_home_inside_a_store_gets_no_keys(owner, key):
    Path("link").symlink_to(owner.store)
    before = contents(owner.store)
    for home in (owner.store, owner.store / "home", "link/home"):
        for command in (["tables"], ["key", "restore", "backup.csv"]):
            assert "inside the store" in owner.fails(1, *command, "--home", home)
    with pytest.raises(StoreError, match="inside the store"), owner.session(home="link/home"):
        pass
    assert contents(owner.store) == before


def test_keys_are_known_by_their_bytes(owner, key):
    owner.ok("key", "share", "visits", "--with", key, "--output", "invitation")
    passphrase = {"DAVY_NEW_PASSPHRASE": "long", "DAVY_PASSPHRASE": "long"}
    owner.ok("key", "passphrase", env=passphrase)
    owner.ok("key", "backup", "protected", env=passphrase)
    Path("link").symlink_to("backup.csv")
    for path in ("invitation", "protected", "link"):
        assert "holds keys" in owner.fails(1, "sql", PATIENTS, "--output", path)
    assert patients(restored(owner, "backup.csv")) == [1, 2, 3]


def test_a_command_does_not_replace_its_own_files(owner, key):
    Path("q.sql").write_text(PATIENTS)
    Path("policy").touch()
    before = contents(owner.folder)
    commands = [
        ("sql", "-f", "q.sql", "--output", "./q.sql"),
        ("sql", PATIENTS, "--output", "both", "--report", "both"),
        ("sql", PATIENTS, "--policy", "policy", "--report", "policy"),
        ("job", "propose", PATIENTS, "--offer", "offer", "--output", "offer"),
    ]
    for command in commands:
        assert "uses it for something else" in owner.fails(1, *command)
    assert contents(owner.folder) == before


def test_standard_output_can_be_named(owner):
    with open("log", "a") as log:
        owner.ok("sql", PATIENTS, "--format", "csv", "--report", "/dev/stdout", stdout=log)
    report, _, rows = Path("log").read_text().partition("patient\n")
    assert (json.loads(report)["platform"], rows) == ("simulated", "1\n2\n3\n")
