import pytest

from tests.sql.engines import davy_engine


@pytest.fixture(scope="module")
def engine():
    """One Davy session for all the tests of a file."""
    with davy_engine() as davy:
        yield davy
