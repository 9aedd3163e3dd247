"""An owner of the table `visits`, and the people who use it too."""

import pytest

from tests.team.kit import CREATE, Person


@pytest.fixture
def owner(tmp_path):
    """A home whose table `visits` has the patients 1, 2 and 3."""
    owner = Person(tmp_path, "owner")
    owner.sql(CREATE)
    return owner


@pytest.fixture
def copy(owner):
    return owner.copied()


@pytest.fixture
def reader(owner):
    return owner.invite("rita")


@pytest.fixture
def writer(owner):
    return owner.invite("walt", "--write")
