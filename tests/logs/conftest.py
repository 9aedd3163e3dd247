"""One team for all these tests, put back as it was before each."""

import shutil

import pytest

from tests.logs.team import Team


@pytest.fixture(scope="session")
def founded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    Team.found(folder / "team")
    shutil.copytree(folder / "team", folder / "saved")
    return folder


@pytest.fixture
def team(founded):
    """It is always in one folder, since a home knows a store by its address too."""
    shutil.rmtree(founded / "team")
    return Team(shutil.copytree(founded / "saved", founded / "team"))
