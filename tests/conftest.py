"""Fixtures for every test. No test touches the developer's own home or store."""

import os
import shutil

import pytest

pytest.register_assert_rewrite(
    "tests.harness",
    "tests.formats.kit",
    "tests.logs.team",
    "tests.privacy.kit",
    "tests.team.kit",
    "tests.team.leftovers",
    "tests.team.stress",
)

from tests.harness import PENGUINS, Davy  # noqa: E402

pytest_plugins = ["tests.selection", "tests.servers.fixtures"]


def pytest_addoption(parser):
    parser.addoption("--tpch-scale", type=float, default=0.01, help="TPC-H's scale factor")


@pytest.fixture
def davy(tmp_path):
    """The command line, on an empty home and store."""
    return Davy(tmp_path)


@pytest.fixture
def penguins(davy):
    """The same command line, once it has sealed the table `penguins`."""
    davy.ok("seal", PENGUINS, "--table", "penguins", "--null", "NA")
    return davy


@pytest.fixture
def kit():
    """A hostile host, which behaves until it is given an adversary."""
    from tests.hostile import Kit

    with Kit() as kit:
        yield kit


@pytest.fixture(scope="session")
def toolchains():
    """Puts what `davy code build` runs where it looks, from now on."""
    from tests.servers import install

    programs = [install.rustc_for_wasm(), install.maven()]
    folders = [str(each.parent) for each in programs if shutil.which(each.name) != str(each)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", os.pathsep.join([*folders, *os.get_exec_path()]))
        patch.setenv("JAVA_HOME", str(install.java_home()))
        yield


@pytest.fixture
def spark(davy, monkeypatch):
    """A new session on the home and store of `davy`."""
    from davy.sql import SparkSession

    for name in [name for name in os.environ if name.startswith("DAVY_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("DAVY_HOME", str(davy.home))
    monkeypatch.setenv("DAVY_STORE", str(davy.store))
    with SparkSession.builder.create() as session:
        yield session
