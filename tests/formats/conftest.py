import pytest

from tests.formats.kit import copy_of, home


@pytest.fixture
def released(tmp_path):
    """The owner of the tables that `make.py` describes."""
    return copy_of("1", tmp_path)


@pytest.fixture
def owner(tmp_path):
    """The owner of the tables that `make_mishaps.py` describes."""
    return copy_of("mishaps-1", tmp_path)


@pytest.fixture
def colleague(owner):
    return home(owner, "colleague")
