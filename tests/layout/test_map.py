"""The crates depend on each other only as the map in CONTRIBUTING.md allows."""

import re

import pytest

from tests.layout.crates import CRATES, FOLDER, dependencies

GUIDE = (FOLDER.parent / "CONTRIBUTING.md").read_text(encoding="utf-8")


def table(heading):
    """Returns the crates in the table under a heading, each with those in its last column."""
    section = GUIDE.split(f"\n### {heading}\n")[1].split("\n#")[0]
    rows = re.findall(r"(?m)^\| `([\w-]+)` \|.*\|(.*)\|$", section)
    return {crate: re.findall(r"`([\w-]+)`", uses) for crate, uses in rows}


WITHOUT_DATAFUSION = table("Without DataFusion")
MAP = WITHOUT_DATAFUSION | table("With DataFusion")


def allowed(crate):
    return {each for used in MAP[crate] for each in (f"davy-{used}", *allowed(used))}


def test_the_map_has_every_crate_after_those_that_it_uses():
    assert sorted(MAP) == CRATES
    order = list(MAP)
    for index, crate in enumerate(order):
        assert set(MAP[crate]) <= set(order[:index]), crate


@pytest.mark.parametrize("crate", CRATES)
def test_a_crate_uses_what_the_map_says(crate):
    assert {name for name in dependencies(crate) if name.startswith("davy-")} == allowed(crate)
    has_datafusion = any(name.startswith("datafusion") for name in dependencies(crate))
    assert has_datafusion == (crate not in WITHOUT_DATAFUSION)
