import pytest

from tests.attestation.world import World, serving


@pytest.fixture
def world(davy):
    davy.env |= {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
    with serving() as service:
        yield World(davy, service)
