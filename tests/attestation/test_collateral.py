"""Fetching and keeping collateral, against a server on this machine with the vendors' replies."""

import pytest

from tests.attestation.pki import DAY, NOW
from tests.attestation.world import SIZES

PLATFORMS = pytest.mark.parametrize("platform", SIZES)


def kept(world):
    return sorted((world.davy.home / "collateral").glob("*"))


@PLATFORMS
def test_it_is_fetched_once_and_kept_until_it_expires(world, platform):
    world.save(platform)
    world.publish(platform, days=2)
    for at in (NOW, NOW + DAY):
        world.inspect(at=at)
        assert sorted(world.service.requests) == sorted(world.service.pages)

    assert "is valid from" in world.inspect(3, at=NOW + 3 * DAY)
    world.service.fault = lambda path: (403, b"", {})
    assert "cannot fetch collateral" in world.inspect(1, at=NOW + 3 * DAY)
    world.service.fault = lambda path: None
    world.publish(platform, days=20)
    world.inspect(at=NOW + 3 * DAY)
    world.service.pages = {}
    world.inspect(at=NOW + 4 * DAY)


@PLATFORMS
def test_what_is_kept_is_not_believed(world, platform):
    world.save(platform)
    world.inspect()
    for damage in ("{", '{"body": [48, 0], "chain": ""}'):
        for file in kept(world):
            file.write_text(damage)
        world.service.requests.clear()
        world.inspect()
        assert sorted(world.service.requests) == sorted(world.service.pages)


@PLATFORMS
def test_forged_evidence_leaves_nothing_in_the_home(world, platform):
    world.save(platform)
    [file] = world.folder.iterdir()
    file.write_bytes(file.read_bytes().replace(bytes(range(32)), bytes(32)))
    assert "signature" in world.inspect(3)
    assert kept(world) == []


def test_a_platform_that_is_not_in_the_policy_causes_no_request(world):
    world.save("sgx")
    world.trust("sgx")
    assert "its platform is sgx; expected none" in world.inspect(3)
    assert world.service.requests == []


@pytest.mark.parametrize("busy", [(429, b"", {"Retry-After": "1"}), (503, b"", {})])
def test_a_busy_service_is_asked_again(world, busy):
    world.save("snp")
    world.service.fault = lambda path: busy if world.service.requests.count(path) == 1 else None
    world.inspect()
    assert len(world.service.requests) == 2 * len(world.service.pages)


@pytest.mark.parametrize(
    ("reply", "status", "cause"),
    [
        ((500, b"", {}), 1, "it answered 500 Internal Server Error"),
        ((401, b"", {}), 1, "it answered 401 Unauthorized"),
        ((302, b"", {"Location": "/elsewhere"}), 1, "it answered 302 Found"),
        ((200, bytes(2 << 20), {}), 1, "its answer is longer than 1048576 bytes"),
        ((200, b"{", {"Content-Length": "9"}), 1, "cannot fetch collateral"),
        ((404, b"", {}), 3, "its vendor knows no such chip"),
        ((400, b"", {}), 3, "its vendor knows no such chip"),
        ((200, b"<html>\x1b[2J", {}), 3, "no usable TCB info"),
    ],
    ids=["fault", "denied", "redirection", "long", "cut short", "unknown", "bad request", "junk"],
)
def test_a_service_that_does_not_deliver(world, reply, status, cause):
    world.save("tdx")
    world.service.fault = lambda path: reply if "fmspc" in path else None
    assert cause in world.inspect(status)
    assert set(world.service.requests) <= world.service.pages.keys()
    assert len(world.service.requests) <= 6


def test_a_report_of_version_2_does_not_say_whose_certificates_to_fetch(world):
    world.save("snp", changes={0: b"\2".ljust(10, b"\0") + b"\3", 0x188: bytes(2)})
    assert world.inspect()["product"] == "Genoa"
    world.service.requests.clear()
    world.inspect()
    assert world.service.requests == []


def test_a_hosts_certificate_saves_a_request_unless_it_is_stale(world):
    world.save("snp")
    for offered, requests in ((world.chip, 0), (world.amd["Genoa"].chip(snp=27), 1)):
        (world.folder / "vcek.der").write_bytes(offered.key.der)
        world.inspect()
        assert sum("SPL" in path for path in world.service.requests) == requests
