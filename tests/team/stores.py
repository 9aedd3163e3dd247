"""A new store of each kind: the variables that choose it, and a way to look at its objects."""

import uuid
from pathlib import Path

from pyarrow import fs


class FolderStore:
    def __init__(self, folder):
        self._folder = Path(folder, "store")
        self.env = {"DAVY_STORE": str(self._folder)}

    def as_folder(self, _scratch):
        """A folder with all the store's objects. Other stores make it at `scratch`."""
        return self._folder


class S3Store:
    def __init__(self, server):
        self._server, self._url = server, f"{server.url}/{uuid.uuid4().hex}"
        self.env = {**server.env, "DAVY_STORE": self._url}

    def objects(self):
        return self._server.objects(self._url)

    def as_folder(self, scratch):
        for name in self.objects():
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            source = f"{self._url.removeprefix('s3://')}/{name}"
            fs.copy_files(source, str(scratch / name), source_filesystem=self._server.filesystem)
        return scratch


class HdfsStore:
    def __init__(self, cluster):
        self._cluster, self._url = cluster, f"{cluster.hdfs_url}/{uuid.uuid4().hex}"
        self.env = {"DAVY_STORE": self._url}

    def as_folder(self, scratch):
        self._cluster.shell("-get", self._url, str(scratch))
        return scratch
