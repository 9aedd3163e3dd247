"""A kill or a full disk, at each step of a change, leaves the old version or the new one, whole."""

import itertools
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from davy._client import connect
from davy.settings import Settings
from tests.harness import Davy

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="faults come through LD_PRELOAD")

OLD = {"t": [1, 2]}
CHANGES = {
    "seal": (["seal", "rows.csv", "--table", "u"], {**OLD, "u": [3]}),
    "append": (["seal", "rows.csv", "--table", "t", "--mode", "append"], {"t": [1, 2, 3]}),
    "delete": (["sql", "DELETE FROM t WHERE n = 1"], {"t": [2]}),
    "rotate": (["key", "rotate"], OLD),
    "vacuum": (["vacuum", "--purge"], OLD),
    "drop": (["drop", "t"], {}),
}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    built = tmp_path_factory.mktemp("fault") / "fault.so"
    source = Path(__file__).with_name("fault.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", built, source, "-ldl"], check=True)
    return built


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A table with a version to vacuum."""
    davy = Davy(tmp_path_factory.mktemp("original"))
    davy.ok("sql", "CREATE TABLE t AS SELECT 0 AS n")
    davy.ok("sql", "INSERT OVERWRITE t VALUES (1), (2)")
    (davy.folder / "rows.csv").write_text("n\n3\n")
    return davy


def recovered(davy):
    """Each table's rows, once all of it has been verified and the store has been vacuumed."""
    with closing(connect(Settings(home=str(davy.home), store=str(davy.store)))) as client:
        names = client.tables()
        assert [client.key_admin.verify(name) for name in names] == [[]] * len(names)
        client.key_admin.vacuum(None, 0)
        assert [client.key_admin.verify(name) for name in names] == [[]] * len(names)
        needed = sum(2 + 2 * client.describe(name).files for name in names)
        # The store's own half-written copies, named `OBJECT#N`, hold only ciphertext.
        assert len([path for path in davy.objects() if "#" not in path.name]) == needed
        tables = {name: client.table(name).run().cells() for name in names}
    return {name: sorted(int(n) for (n,) in cells) for name, cells in tables.items()}


@pytest.mark.parametrize("fault", ["kill", "full disk"])
@pytest.mark.parametrize("change", CHANGES)
def test_every_step_of_a_change(original, library, tmp_path, change, fault):
    command, new = CHANGES[change]
    for step in itertools.count(1):
        davy, count = (
            Davy(shutil.copytree(original.folder, tmp_path / f"{step}.d")),
            tmp_path / f"{step}",
        )
        env = {"LD_PRELOAD": library, "FAULT_FOLDER": davy.folder, "FAULT_COUNT": count}
        env |= {"FAULT_STEP": step, "FAULT_FULL": "1" if fault == "full disk" else None}
        # The shell gives its own process, which leads the group, to Davy.
        shell = ["sh", "-c", 'FAULT_GROUP=$$ exec "$@"', "sh", sys.executable, "-m", "davy"]
        done = davy.run(env=env, args=shell + command, cwd=davy.folder, start_new_session=True)
        assert "Traceback" not in done.stderr
        assert recovered(davy) in ([new] if done.returncode == 0 else [OLD, new]), f"step {step}"
        if count.stat().st_size < step:
            break
    assert done.returncode == 0
    assert step > 5
