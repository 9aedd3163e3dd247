"""docs/teams.md, run as it is written."""

from tests.docs import pages


def test_the_guide_to_teams(tmp_path):
    outputs = pages.blocks("teams", "text")
    assert len(outputs) == 3
    pages.assert_shows(pages.run(pages.blocks("teams", "sh"), tmp_path), outputs)
