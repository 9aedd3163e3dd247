"""docs/recovery.md, run as it is written."""

from tests.docs import pages


def test_the_guide(tmp_path):
    outputs = pages.blocks("recovery", "text")
    assert len(outputs) == 3
    pages.assert_shows(pages.run(pages.blocks("recovery", "sh"), tmp_path), outputs)
