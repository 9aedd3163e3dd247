"""Each crate stays small enough to read, and its modules can be read from the bottom up."""

import pytest

from tests.layout.crates import CRATES, FOLDER, MAX_CODE_LINES, code_lines, roots
from tests.layout.modules import ModuleGraph


@pytest.mark.parametrize("crate", CRATES)
def test_a_crate_is_not_too_large(crate):
    assert 0 < code_lines(crate) <= MAX_CODE_LINES


@pytest.mark.parametrize("crate", CRATES)
def test_a_crates_modules_form_no_cycle(crate):
    graphs = [ModuleGraph(root) for root in roots(crate)]
    assert graphs
    assert [graph.explain(cycle) for graph in graphs for cycle in graph.cycles()] == []


def test_no_crate_includes_a_file_by_its_path():
    """Such a file is a dependency that neither Cargo nor the check for cycles can see."""
    including = [file for file in FOLDER.rglob("*.rs") if "#[path" in file.read_text()]
    assert including == []


@pytest.mark.parametrize("crate", CRATES)
def test_a_crate_that_builds_no_unit_tests_has_none(crate):
    """`test = false` saves linking DataFusion once more, and would silently skip any such test."""
    is_off = "\ntest = false" in (FOLDER / crate / "Cargo.toml").read_text()
    sources = [file.read_text() for file in FOLDER.glob(f"{crate}/src/**/*.rs")]
    assert not (is_off and any("#[cfg(test)]" in source for source in sources))
