"""`davy seal` and `spark.read` take their inputs from S3 and HDFS as from a local folder."""

import uuid
from dataclasses import dataclass

import pytest

from davy import QueryError
from tests.files.kit import packed, parquet, rows

pytestmark = pytest.mark.servers

FILES = {
    "one.parquet": parquet({"id": [1, 2]}),
    "one.parquet.old": b"A name that only starts like another is a different file.",
    "ward 7/new list.csv": b"id\n3\n",
    "logs/jan.csv.gz": packed("id\n4\n", "gz"),
    "logs/feb.csv.gz": packed("id\n5\n", "gz"),
    "logs/other.csv": b"id\n6\n",
    "sales/_SUCCESS": b"",
    "sales/year=2025/a.parquet": parquet({"id": [7]}),
    "sales/year=2026/a.parquet": parquet({"id": [8]}),
    "sales-old/a.parquet": parquet({"id": [9]}),
    "large.parquet": parquet({"id": range(200_000)}),
}
READS = {
    "one.parquet": ("parquet", [[1], [2]]),
    "ward 7/new list.csv": ("csv", [[3]]),
    "logs/jan.csv.gz": ("csv", [[4]]),
    "logs": ("csv", [[4], [5], [6]]),
    "logs/*.csv.gz": ("csv", [[4], [5]]),
    "sales": ("parquet", [[7, 2025], [8, 2026]]),
    "sales/": ("parquet", [[7, 2025], [8, 2026]]),
    "large.parquet": ("parquet", [[number] for number in range(200_000)]),
}


@dataclass
class Remote:
    url: str
    env: dict

    def assert_no_credentials_in(self, message):
        for name in self.env.keys() & {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"}:
            assert self.env[name] not in message


@pytest.fixture(scope="module")
def s3(s3_server):
    url = f"{s3_server.url}-{uuid.uuid4().hex}"
    for name, content in FILES.items():
        key = f"{url.removeprefix('s3://')}/{name}"
        with s3_server.filesystem.open_output_stream(key, compression=None) as stream:
            stream.write(content)
    return Remote(url, s3_server.env)


@pytest.fixture(scope="module")
def hdfs(hadoop_cluster, tmp_path_factory):
    url, folder = f"{hadoop_cluster.hdfs_url}/{uuid.uuid4().hex}", tmp_path_factory.mktemp("hdfs")
    for name, content in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    hadoop_cluster.shell("-put", str(folder), url)
    return Remote(url, {})


@pytest.fixture(params=["s3", "hdfs"])
def remote(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("path", READS)
def test_seal(davy, remote, path):
    done = davy.run("seal", f"{remote.url}/{path}", "--table", "t", env=remote.env)
    assert done.returncode == 0, done.stderr
    remote.assert_no_credentials_in(done.stdout + done.stderr)
    with davy.session() as spark:
        assert rows(spark.table("t")) == READS[path][1]


@pytest.mark.parametrize("path", READS)
def test_read(davy, remote, path):
    form, expected = READS[path]
    options = {"header": True, "inferSchema": True} if form == "csv" else {}
    with davy.session(env=remote.env) as spark:
        assert rows(spark.read.load(f"{remote.url}/{path}", form, **options)) == expected


def test_remote_and_local_files_are_sealed_together(davy, remote, file):
    paths = [f"{remote.url}/logs/other.csv", file("id\n7\n")]
    davy.ok("seal", *paths, "--table", "t", env=remote.env)
    assert davy.rows("SELECT id FROM t ORDER BY id") == [{"id": 6}, {"id": 7}]


@pytest.mark.parametrize("path", ["missing.csv", "log", "logs/*.json"])
def test_a_missing_path_is_named(davy, remote, path):
    url = f"{remote.url}/{path}"
    with davy.session(env=remote.env) as spark, pytest.raises(QueryError) as refusal:
        spark.read.csv(url)
    for message in (davy.fails(1, "seal", url, "--table", "t", env=remote.env), str(refusal.value)):
        assert url in message
        remote.assert_no_credentials_in(message)


def test_refused_credentials_are_not_shown(davy, s3):
    wrong = Remote(s3.url, s3.env | {"AWS_SECRET_ACCESS_KEY": uuid.uuid4().hex})
    url = f"{s3.url}/one.parquet"
    done = davy.run("seal", url, "--table", "t", "--verbose", env=wrong.env)
    assert done.returncode != 0
    assert url in done.stderr
    assert "Traceback" not in done.stderr
    wrong.assert_no_credentials_in(done.stdout + done.stderr)
