"""Keeps an engine's noise, files and processes from reaching or outliving the runner's caller."""

import os
import shutil
import signal
import tempfile
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

_GRACE_SECONDS = 5.0


@contextmanager
def isolated() -> Iterator[tuple[TextIO, TextIO]]:
    """Yields the only handles on the caller's pipes, in a scratch working directory.

    Leaving the block ends this process and all that it started, without waiting for threads.
    """
    if os.getpgrp() != os.getpid():
        os.setsid()
    pipes = _take_pipes()
    scratch = tempfile.mkdtemp(prefix="davy-runner-")
    os.chdir(scratch)
    status = 0
    try:
        yield pipes
    except BaseException:
        traceback.print_exc()
        status = 1
    terminate_descendants()
    stopped = _children_exit_within(_GRACE_SECONDS)
    shutil.rmtree(scratch, ignore_errors=True)
    if not stopped:
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(status)


def terminate_descendants() -> None:
    """Sends SIGTERM to all that this process started. Call it on the main thread."""
    # A handler, since later children would inherit SIG_IGN.
    signal.signal(signal.SIGTERM, lambda *_: None)
    # `isolated` made this process the leader of its group, so the caller is not in it.
    os.killpg(os.getpid(), signal.SIGTERM)


def _take_pipes() -> tuple[TextIO, TextIO]:
    # Duplicates are not inherited, so no child can read an order or write among the states.
    orders = os.fdopen(os.dup(0), "r", encoding="ascii", errors="replace")
    states = os.fdopen(os.dup(1), "w", encoding="ascii")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return orders, states


def _children_exit_within(seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                time.sleep(0.01)
        except ChildProcessError:
            return True
    return False
