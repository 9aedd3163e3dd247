"""One client for all these tests, as there are hundreds of small files to seal."""

import itertools
from contextlib import closing

import pytest

from davy._client import connect
from davy._native import ReadOptions
from davy.settings import Settings
from tests.harness import Davy


class Sealer:
    """Seals files as `davy seal` does, and reads the tables back through an enclave."""

    def __init__(self, client):
        self.client = client
        self.notices = []
        self._names = (f"t{number}" for number in itertools.count())

    def seal(self, *paths, into=None, **options):
        """The name of a new table, or of the table `into` that the rows were added to."""
        name, reading = into or next(self._names), ReadOptions(**options)
        self.client.seal([str(path) for path in paths], name, "append", reading)
        self.notices = reading.take_notices()
        return name

    def rows(self, name):
        return self.client.table(name).run()

    def table(self, *paths, **options):
        return self.rows(self.seal(*paths, **options)).to_arrow()


@pytest.fixture(scope="package")
def sealer(tmp_path_factory):
    davy = Davy(tmp_path_factory.mktemp("sealer"))
    settings = Settings.resolve({"home": str(davy.home), "store": str(davy.store)})
    with closing(connect(settings, None)) as client:
        yield Sealer(client)


@pytest.fixture
def file(tmp_path):
    """Writes text or bytes to a file, and gives its path."""

    def write(content, name="a.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
