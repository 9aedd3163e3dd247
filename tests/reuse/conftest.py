import pytest


@pytest.fixture
def spark(davy):
    """A session with reuse, and the table `t`."""
    with davy.session(reuse=True) as session:
        session.sql("CREATE TABLE t AS SELECT id % 3 AS k, id AS v FROM range(30)")
        yield session
