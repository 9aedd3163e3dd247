import pytest

from tests.harness import Davy


@pytest.fixture(scope="module")
def sc(tmp_path_factory):
    """One context for a file's tests, so that the interpreter is loaded once."""
    with Davy(tmp_path_factory.mktemp("python")).session() as spark:
        yield spark.sparkContext
