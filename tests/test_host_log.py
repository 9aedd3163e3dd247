"""The host logs its tasks and enclaves when DAVY_LOG asks, and never a store's credentials."""

import re
import subprocess

import pytest

from davy.settings import PACKAGED_HOST

# Opening an S3 store sends no request, and with these it would look for no other credentials.
S3 = {"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b", "AWS_ENDPOINT": "http://127.0.0.1:9"}


def errors_of_an_idle_host(store, **env):
    command = [PACKAGED_HOST, "cluster", "--store", store, "--owner", "00" * 32]
    return subprocess.run(command, input="", env=env, capture_output=True, text=True).stderr


def test_the_host_logs_each_task_and_its_enclave(davy, tmp_path):
    script, log = tmp_path / "host", tmp_path / "log"
    script.write_text(f'#!/bin/sh\nDAVY_LOG=1 exec "{PACKAGED_HOST}" "$@" 2>>"{log}"\n')
    script.chmod(0o755)
    with davy.session(host=script, enclaves=1) as spark:
        assert spark.createDataFrame([("xqzjvkwt",)], "s string").first().s == "xqzjvkwt"
    events = re.findall(r"davy_host\S*: (\w+ (?:started|ended(?:: done)?))", log.read_text())
    assert events[:4] == ["host started", "task started", "enclave started", "task ended: done"]
    assert "xqzjvkwt" not in log.read_text()


@pytest.mark.parametrize("env", [{}, {"DAVY_LOG": ""}, {"DAVY_LOG": "0"}, {"DAVY_LOG": "off"}])
def test_the_log_is_off_unless_it_is_asked_for(tmp_path, env):
    assert errors_of_an_idle_host(tmp_path, **env) == ""


@pytest.mark.parametrize(
    ("store", "shown"),
    [
        ("s3://ann:hunter2@bucket/davy", "store=s3://***@bucket/davy"),
        ("s3://ann:hunter2@/davy", "cannot open the store s3://***@/davy"),
        ("S3://ann:hunter2@bucket:1/a/../davy?hunter2", "://***@bucket:1/"),
    ],
)
def test_credentials_in_a_stores_url_are_not_printed(store, shown):
    errors = errors_of_an_idle_host(store, DAVY_LOG="1", **S3)
    assert shown in errors
    assert "hunter2" not in errors
