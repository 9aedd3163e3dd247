"""Cuts a command short at each of the steps by which it changes a home or a store."""

import atexit
import itertools
import os
import re
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import pytest

from tests import forks
from tests.harness import TIMEOUT_SECONDS

needs_faults = pytest.mark.skipif(sys.platform != "linux", reason="faults come through LD_PRELOAD")


def at_every_step(davy, command, fault="kill"):
    """Yields how `command` ended, for a "kill" or a "full disk" at each step and then for none.

    Each run starts from the folder of `davy` as it is now, and in the same place, since a home
    remembers where its store is. A kill that leaves what the one before left is not yielded.
    """
    with tempfile.TemporaryDirectory() as scratch:
        start, count = shutil.copytree(davy.folder, Path(scratch, "start")), Path(scratch, "count")
        env = {**davy.env, **_parent().starting, "FAULT_SPARED": str(os.getsid(0))}
        env |= {"FAULT_FOLDER": str(davy.folder), "FAULT_COUNT": str(count)}
        env |= {"kill": {}, "full disk": {"FAULT_FULL": "1"}}[fault]
        arguments, before = list(map(str, command)), None
        for step in itertools.count(1):
            count.write_bytes(b"")
            env["FAULT_STEP"] = str(step)
            done = _parent().run(arguments, env, TIMEOUT_SECONDS, davy.folder, new_session=True)
            print(f"step {step}: exit {done.returncode}: {done.stderr}")
            assert done.returncode in ((0, -9) if fault == "kill" else (0, 1))
            assert not any(sign in done.stderr for sign in ("Traceback", "panicked", "bug in Davy"))
            left = _outline(davy.folder)
            if done.returncode != -9 or left != before:
                yield done
            before = left
            if count.stat().st_size < step:
                break
            shutil.rmtree(davy.folder)
            shutil.copytree(start, davy.folder)
    assert (done.returncode, step > 5) == (0, True)


def _outline(folder):
    """The path of everything in `folder`, less its random parts, and whether it is an empty file.

    A file is only ever replaced by way of a temporary one, so each change shows here.
    """
    random = re.compile(r"[0-9a-f]{32}|(?<=\.staged)\w+|(?<=/claim)\w{6}$")
    paths = folder.rglob("*")
    return sorted((random.sub("*", str(path)), path.stat().st_size == 0) for path in paths)


@cache
def _parent():
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    library, source = f"{folder}/fault.so", Path(__file__).with_name("fault.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    return forks.Parent(LD_PRELOAD=library)
