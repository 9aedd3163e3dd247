"""Keeps an engine's output from the client, and cleans up its files and processes at exit."""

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
    """Moves to a scratch directory, and yields the only handles on the client's two pipes.

    Leaving the block ends this process and its descendants, without waiting for threads.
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
    """Sends SIGTERM to every process that this one started. Call it on the main thread."""
    # This process must survive the signal. Later children would inherit SIG_IGN, but not a handler.
    signal.signal(signal.SIGTERM, lambda *_: None)
    # `isolated` made this process the leader of its group, so the client is not in the group.
    os.killpg(os.getpid(), signal.SIGTERM)


def _take_pipes() -> tuple[TextIO, TextIO]:
    # Children do not inherit duplicated descriptors, so none can read an order or write a state.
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
