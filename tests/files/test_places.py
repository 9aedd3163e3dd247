"""Which files a path leads to, and which paths may not be read at all."""

import os
import socket
from datetime import date

import pyarrow as pa
import pytest

from davy import jobs
from tests.files.kit import parquet, rows
from tests.files.refusals import assert_not_sealed, refused
from tests.parties import Party

SALES = "SELECT * FROM VALUES (1, 2025), (2, 2026) AS sales(id, year)"
IN_THE_HOME = "it is inside the home"
SECRET = "hunter2"


@pytest.mark.parametrize("form", ["parquet", "csv", "json"])
@pytest.mark.parametrize(
    ("path", "added"),
    [("", [[1, 2025], [2, 2026]]), ("year=2026", [[2, 2026]]), ("year=2026/part-*", [[2, 2026]])],
    ids=["all", "one folder", "its files"],
)
def test_a_written_folder_can_be_appended(sealer, spark, tmp_path, form, path, added):
    folder, options = tmp_path / "out", {"header": True} if form == "csv" else {}
    spark.sql(SALES).write.save(str(folder), form, partitionBy="year", **options)
    name = sealer.seal(folder)
    sealer.seal(folder / path, into=name)
    assert rows(sealer.rows(name).to_arrow()) == sorted([[1, 2025], [2, 2026], *added])


def test_a_folder_that_has_all_the_files_gives_no_new_column(sealer, file):
    path = file("id\n1\n", "year=2026/a.csv")
    assert sealer.table(path.parent).column_names == ["id"]
    assert "the folder year=2026 gives no column" in " ".join(sealer.notices)


def test_an_appended_folders_value_must_fit_its_column(sealer, file):
    name = sealer.seal(file("id,zip\n1,10001\n"))
    path = file("id\n2\n", "zip=02134/a.csv")
    assert_not_sealed(sealer, "cannot hold the folder zip=02134", path.parent, into=name)


def test_each_link_to_a_folder_is_a_partition(sealer, spark, file, tmp_path):
    target, sales = file(parquet({"id": [1]}), "target/a.parquet").parent, tmp_path / "sales"
    sales.mkdir()
    for year in (2025, 2026):
        (sales / f"year={year}").symlink_to(target)
    for found in (sealer.table(sales), spark.read.parquet(str(sales))):
        assert sorted(rows(found)) == [[1, 2025], [1, 2026]]


def test_a_link_does_not_lead_in_a_circle(sealer, spark, file, tmp_path):
    path, sales = file(parquet({"id": [1]}), "sales/year=2025/a.parquet"), tmp_path / "sales"
    (path.parent / "year=2026").symlink_to(sales)
    assert rows(sealer.table(sales)) == rows(spark.read.parquet(str(sales))) == [[1, 2025]]


@pytest.mark.parametrize("paths", [["in", "in"], ["in/a.csv", "in"], ["in/*.csv", "link"]], ids=str)
def test_a_file_that_is_found_twice_is_sealed_once_but_spark_reads_it_twice(
    sealer, spark, file, tmp_path, paths
):
    (tmp_path / "link").symlink_to(file("id\n1\n", "in/a.csv").parent)
    paths = [str(tmp_path / path) for path in paths]
    assert rows(sealer.table(*paths)) == [[1]]
    assert "a file that is read already" in " ".join(sealer.notices)
    assert rows(spark.read.csv(paths, header=True)) == [["1"], ["1"]]


def test_a_file_that_is_named_twice_is_read_twice(sealer, spark, file):
    paths = [str(file(parquet({"id": [1]}), "a.parquet"))] * 2
    assert rows(sealer.table(*paths)) == rows(spark.read.parquet(*paths)) == [[1], [1]]


@pytest.mark.parametrize("step", [1, -1])
def test_a_file_that_is_named_beside_its_folder_is_sealed_once(sealer, file, step):
    path = file("id\n1\n", "in/a.csv")
    assert rows(sealer.table(*[path, path.parent][::step])) == [[1]]


def test_a_pipe_in_a_folder_is_not_waited_for(davy, file):
    folder = file("id\n1\n", "in/a.csv").parent
    os.mkfifo(folder / "b.csv")
    message = davy.fails(1, "seal", folder, "--table", "t", timeout=60)
    assert "b.csv: it is not a regular file" in message


@pytest.mark.parametrize("path", ["", "file:", "file://"])
def test_an_empty_path_is_not_the_current_folder(sealer, spark, file, monkeypatch, path):
    monkeypatch.chdir(file("id\n1\n", "in/a.csv").parent)
    assert_not_sealed(sealer, "a path is empty", path)
    with refused("a path is empty"):
        spark.read.csv(path).collect()


@pytest.mark.parametrize(
    "path", ["home/in/a.csv", "home/in", "ho*/in/*.csv", "out/../home/in/a.csv", "out/a.csv", "out"]
)
def test_a_file_in_the_home_is_not_read(davy, spark, file, tmp_path, path):
    davy.ok("seal", file("id\n1\n"), "--table", "first")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/a.csv").symlink_to(file(f"key\n{SECRET}\n", "home/in/a.csv"))
    path, before = tmp_path / path, davy.objects()
    for command in (["seal", path, "--table", "t"], ["sql", f"SELECT * FROM csv.`{path}`"]):
        message = davy.fails(1, *command)
        assert IN_THE_HOME in message
        assert SECRET not in message
    for form in ("csv", "text"):
        with refused(IN_THE_HOME):
            spark.read.load(str(path), form).collect()
    assert davy.objects() == before


def test_a_folder_whose_name_only_starts_like_the_homes_is_read(spark, file):
    assert rows(spark.read.csv(str(file("1\n", "home-work/a.csv")))) == [["1"]]


@pytest.mark.parametrize(
    "url",
    [
        "s3://ada:{secret}@{server}/a.csv",
        "hdfs://ada:{secret}@{server}/a.csv",
        "hdfs://{server}/a.csv?delegation={secret}",
        "s3://bucket/a.csv?X-Amz-Signature={secret}",
        "s3://ada:{secret}/{secret}@bucket/a.csv",
    ],
)
def test_a_url_with_a_secret_is_refused_and_not_shown(davy, url):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = f"127.0.0.1:{listener.getsockname()[1]}"
        url = url.format(secret=SECRET, server=server)
        # If the URL were opened, these would keep every request on the listener.
        env = {
            "AWS_ENDPOINT_URL": f"http://{server}",
            "AWS_ALLOW_HTTP": "true",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
        }
        for command in (["seal", url, "--table", "t"], ["sql", f"SELECT * FROM csv.`{url}`"]):
            message = davy.fails(1, *command, env=env, timeout=60)
            assert "credentials or a query in a URL are not supported" in message
            assert SECRET not in message
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.filterwarnings("ignore:This job may run in simulated enclaves")
def test_a_joint_job_cannot_read_a_path(tmp_path, file):
    owner = Party(tmp_path, "owner").holding(sales=SALES)
    path = file(parquet({"id": [1]}), "a.parquet")
    query = f"SELECT year FROM sales JOIN parquet.`{path}` USING (id)"
    with owner.session(allow_simulated=True) as spark:
        assert rows(spark.sql(query)) == [[2025]]
        jobs.offer(spark, "sales", tmp_path / "offer", show="*")
        with refused("a plain file in this query; seal it as a table first"):
            jobs.propose(spark, query, [tmp_path / "offer"], tmp_path / "job")
    assert not (tmp_path / "job").exists()


@pytest.mark.parametrize(
    ("option", "ty", "int96"),
    [("datetimeRebaseMode", pa.date32(), False), ("int96RebaseMode", pa.timestamp("us"), True)],
)
def test_a_setting_gives_the_calendar_of_parquet(spark, file, option, ty, int96):
    days = pa.array([date(1500, 3, 10)]).cast(ty)
    path = file(parquet({"v": days}, use_deprecated_int96_timestamps=int96), "a.parquet")
    setting = f"spark.sql.parquet.{option}InRead"
    spark.conf.set("spark.sql.session.timeZone", "UTC")

    def day(frame):
        return frame.selectExpr("string(date(v))").first()[0]

    spark.conf.set(setting, "LEGACY")
    assert day(spark.read.parquet(str(path))) == "1500-03-01"
    assert day(spark.sql(f"SELECT * FROM parquet.`{path}`")) == "1500-03-01"
    assert day(spark.read.parquet(str(path), **{option: "CORRECTED"})) == "1500-03-10"
    spark.conf.set(setting, "EXCEPTION")
    with refused("to LEGACY or CORRECTED"):
        day(spark.read.parquet(str(path)))
    spark.conf.unset(setting)
    assert day(spark.read.parquet(str(path))) == "1500-03-10"


def test_a_setting_merges_the_schemas_of_parquet(spark, file):
    file(parquet({"id": [1]}), "in/a.parquet")
    folder = str(file(parquet({"id": [2], "ward": ["North"]}), "in/b.parquet").parent)
    spark.conf.set("spark.sql.parquet.mergeSchema", True)
    for frame in (spark.read.parquet(folder), spark.sql(f"SELECT * FROM parquet.`{folder}`")):
        assert rows(frame) == [[1, None], [2, "North"]]
    assert rows(spark.read.parquet(folder, mergeSchema=False)) == [[1], [2]]
    spark.conf.unset("spark.sql.parquet.mergeSchema")
    with refused("set the option mergeSchema"):
        spark.read.parquet(folder).collect()
