"""Decides which tests `--quick` leaves out, and how the tests are shared among workers.

A test's fixtures and its file say what it costs, so few tests need a marker. `servers` is for a
test that asks for a server only as it runs, and `slow` for a long test in a file of quick ones.
"""

from collections import Counter

import pytest

from tests.harness import ROOT

# The files and folders under `tests` that are slow as a whole, with the longest first.
_SLOW = (
    "crashes",
    "test_memory.py",
    "test_benchmarks.py",
    "test_tpcds.py",
    "oblivious/test_leaks.py",
    "test_install.py",
    "compiled",
    "oblivious/test_answers.py",
    "test_random.py",
    "sql/test_differential.py",
    "test_deep_queries.py",
    "logs",
    "team",
    "attestation",
    "python_code",
    "formats",
    "test_programs.py",
    "owners/test_jobs.py",
    "owners/test_planning.py",
    "owners/test_guide.py",
    "test_hostile_owner.py",
    "privacy/test_reads.py",
    "oblivious/test_tables.py",
    "reuse/test_functions.py",
    "reuse/test_histories.py",
    "test_build_scripts.py",
    "test_runners.py",
    "privacy/test_budget.py",
    "privacy/test_attacks.py",
    "privacy/test_answers.py",
    "privacy/test_draws.py",
    "privacy/test_neighbours.py",
    "test_flights.py",
    "files/test_limits.py",
)
_MARKER_OF_FIXTURE = {
    "spark_cluster": "servers",
    "hadoop_cluster": "servers",
    "s3_server": "servers",
    "spark_env": "slow",
    "toolchains": "slow",
}


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out `servers` and `slow` tests")


def pytest_configure():
    if missing := [name for name in _SLOW if not (ROOT / "tests" / name).exists()]:
        raise pytest.UsageError(f"{__file__} lists tests that do not exist: {', '.join(missing)}")


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Adds a worker, to use the time in which others wait for a disk or a server."""
    return (yield) + 1


# Before `-m` and xdist read the markers.
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    places = {path: _place_among_slow(path) for path in {item.path for item in items}}
    for item in items:
        if places[item.path] < len(_SLOW):
            item.add_marker("slow")
        for fixture in _MARKER_OF_FIXTURE.keys() & item.fixturenames:
            item.add_marker(_MARKER_OF_FIXTURE[fixture])
    if config.getoption("--quick"):
        config.hook.pytest_deselected(items=[item for item in items if not _is_quick(item)])
        items[:] = filter(_is_quick, items)
    if hasattr(config, "workerinput"):
        _group(items, places)


def pytest_fixture_setup(fixturedef, request):
    marker = _MARKER_OF_FIXTURE.get(fixturedef.argname)
    if marker and request.config.getoption("--quick"):
        pytest.fail(f"this test asks for {fixturedef.argname} as it runs, so mark it `{marker}`")


def _place_among_slow(path):
    """Returns the index in `_SLOW` that covers a file, or the length of `_SLOW` if none does."""
    covering = (at for at, name in enumerate(_SLOW) if path.is_relative_to(ROOT / "tests" / name))
    return next(covering, len(_SLOW))


def _group(items, places):
    """Sorts the tests into groups, each of which runs on one worker.

    The tests that use servers are one group, so that each server starts once. The other tests of a
    file are a group, since they share its sealed tables. The longest groups start first, so that
    the workers finish together.
    """

    # Among quick files, the number of tests is a fair guide.
    counts = Counter(item.path for item in items)

    def rank(item):
        is_local = not item.get_closest_marker("servers")
        return is_local, places[item.path], _is_quick(item), -counts[item.path]

    groups = {_group_name(item): [] for item in sorted(items, key=rank)}
    for item in items:
        item.add_marker(pytest.mark.xdist_group(_group_name(item)))
        groups[_group_name(item)].append(item)
    items[:] = [item for group in groups.values() for item in group]


def _group_name(item):
    return "servers" if item.get_closest_marker("servers") else item.module.__name__


def _is_quick(item):
    return not (item.get_closest_marker("servers") or item.get_closest_marker("slow"))
