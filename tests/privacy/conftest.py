import pytest

from tests.harness import Davy


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """The command line, on a home and a store that last for a file's tests."""
    return Davy(tmp_path_factory.mktemp("privacy"))
