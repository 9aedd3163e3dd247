import pytest

from tests.parties import CLAIMS, PATIENTS, PLANS, Party


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("owners")


@pytest.fixture(scope="module")
def clinic(folder):
    return Party(folder, "clinic").holding(patients=PATIENTS)


@pytest.fixture(scope="module")
def insurer(folder):
    return Party(folder, "insurer").holding(claims=CLAIMS)


@pytest.fixture(scope="module")
def broker(folder):
    return Party(folder, "broker").holding(plans=PLANS)


@pytest.fixture
def offers(clinic, insurer):
    """Each test has its own, since an offer ends when any test offers its table again."""
    return [clinic.offer("patients"), insurer.offer("claims")]
