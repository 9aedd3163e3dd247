"""Reads the manual's pages, and runs their commands as a reader would."""

import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import suppress

from tests.harness import ROOT, TIMEOUT_SECONDS, clean_environment

DOCS = ROOT / "docs"


def blocks(page, language):
    """Return the fenced code blocks in `language` of the page `docs/PAGE.md`."""
    text = (DOCS / f"{page}.md").read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def run(commands, folder):
    """Run `commands` in one shell in `folder`, and return its standard output and error together.

    The first command that fails, fails the test. `pip` does nothing, since the tests' environment
    already has every package that a page installs.
    """
    programs, python = folder / "bin", shlex.quote(sys.executable)
    programs.mkdir()
    for name, line in {"davy": f"{python} -m davy", "python": python, "pip": "true"}.items():
        (programs / name).write_text(f'#!/bin/sh\nexec {line} "$@"\n')
        (programs / name).chmod(0o755)
    env = {**clean_environment(), "PATH": f"{programs}:{os.environ['PATH']}"}
    # A file and not a pipe, which a command left in the background would hold open.
    transcript = folder / "transcript"
    with transcript.open("w") as file:
        shell = subprocess.Popen(
            ["bash", "-ec", "\n".join(commands)],
            cwd=folder,
            env=env,
            stdout=file,
            stderr=file,
            start_new_session=True,
        )
    try:
        assert shell.wait(TIMEOUT_SECONDS) == 0, transcript.read_text()
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(shell.pid, signal.SIGKILL)
    return transcript.read_text()


def assert_shows(transcript, outputs):
    """Assert that `transcript` has each of `outputs`, in order. `…` matches within a line."""
    for output in outputs:
        found = re.search(re.escape(output).replace("…", ".*"), transcript)
        assert found, f"the page shows:\n{output}\nbut the commands went on to print:\n{transcript}"
        transcript = transcript[found.end() :]
