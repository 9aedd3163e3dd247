"""docs/tutorial.md, run as it is written, except that the tests' Spark cluster is its server."""

from tests.docs import pages


def test_the_tutorial(tmp_path, spark_cluster):
    (program,) = pages.blocks("tutorial", "python")
    (tmp_path / "heaviest.py").write_text(program)
    commands = [
        f"CLUSTER={spark_cluster.connect_url}" if "start-connect-server" in block else block
        for block in pages.blocks("tutorial", "sh")
    ]
    outputs = pages.blocks("tutorial", "text")
    assert len(outputs) == 5
    pages.assert_shows(pages.run(commands, tmp_path), outputs)
