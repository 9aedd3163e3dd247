"""Runs `python -m davy` in forks of one process that has already imported the command line.

Starting Python and importing take longer than most commands do, and the tests run thousands. A fork
is still a process of its own, with its own arguments, variables, folder and pipes, and it ends as
Python does.
"""

import atexit
import gc
import importlib
import json
import os
import runpy
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from threading import Lock, Thread

# These take effect only as a process starts.
_STARTING_VARIABLES = ("PYTHON", "LD_", "DYLD_", "LANG", "LC_", "DAVY_LOG")
# Other commands import their own modules, after the fork.
_PRELOADED = ("sql", "seal", "key", "job", "tables", "vacuum", "verify")


def run(arguments, env, timeout, cwd=None, input=None):
    """Runs `davy` as `subprocess.run` would, capturing text. Returns None if no fork can do it."""
    parent = _parent()
    if _starting(env) != parent.starting or not parent.lock.acquire(blocking=False):
        return None
    try:
        return parent.run(arguments, env, timeout, cwd, input)
    except BaseException:
        # The conversation may be in the middle of a command, so the next one starts another.
        _parent.cache_clear()
        parent.process.kill()
        raise
    finally:
        parent.lock.release()


class Parent:
    """The process that forks. It runs one command at a time, and ends when the tests do.

    It starts with `variables` added to this process's.
    """

    def __init__(self, **variables):
        env = {**os.environ, **variables}
        self.lock, self.starting = Lock(), _starting(env)
        self._socket, theirs = socket.socketpair()
        self._replies = self._socket.makefile()
        with theirs:
            command = [sys.executable, "-m", __name__]
            # Python notes at its start whether a stream can seek, so none of these may be a file.
            streams = {"stdin": theirs, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            self.process = subprocess.Popen(
                command, cwd=Path(__file__).parents[1], env=env, **streams
            )
        atexit.register(self._close)

    def run(self, arguments, env, timeout, cwd, text=None, new_session=False):
        request = {"arguments": arguments, "env": env, "cwd": os.path.abspath(cwd or ".")}
        request["new_session"] = new_session
        (stdin, feed), (out, stdout), (err, stderr) = os.pipe(), os.pipe(), os.pipe()
        self._socket.settimeout(timeout)
        socket.send_fds(self._socket, [b"."], [stdin, stdout, stderr])
        for theirs in (stdin, stdout, stderr):
            os.close(theirs)
        self._socket.sendall(json.dumps({**request, "umask": _umask()}).encode() + b"\n")
        pid, captured = self._reply(), {}
        threads = [Thread(target=_write, args=(feed, text or ""), daemon=True)]
        threads += [Thread(target=_read, args=(end, captured), daemon=True) for end in (out, err)]
        deadline = time.monotonic() + timeout
        try:
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join(deadline - time.monotonic())
                if thread.is_alive():
                    raise subprocess.TimeoutExpired(arguments, timeout)
            status = self._reply()
        except BaseException:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            raise
        return subprocess.CompletedProcess(arguments, status, captured[out], captured[err])

    def _reply(self):
        line = self._replies.readline()
        assert line, self.process.stderr.read().decode()
        return int(line)

    def _close(self):
        self._replies.close()
        self._socket.close()
        self.process.communicate()


_parent = cache(Parent)


def _starting(env):
    return {name: value for name, value in env.items() if name.startswith(_STARTING_VARIABLES)}


def _umask():
    """Returns this process's mask, which can be read only by setting it."""
    mask = os.umask(0o022)
    os.umask(mask)
    return mask


def _write(end, text):
    with suppress(BrokenPipeError), open(end, "w") as pipe:
        pipe.write(text)


def _read(end, captured):
    with open(end) as pipe:
        captured[end] = pipe.read()


def _serve():
    """Forks for each request. Returns only in a fork, with its request and its three pipes."""
    for name in _PRELOADED:
        importlib.import_module(f"davy.cli.{name}")
    # A collection would touch every object, and so copy every page.
    gc.freeze()
    with ExitStack() as stack:
        tests = stack.enter_context(socket.socket(fileno=os.dup(0)))
        requests = stack.enter_context(tests.makefile())
        while pipes := socket.recv_fds(tests, 1, 3)[1]:
            request = json.loads(requests.readline())
            if not (pid := os.fork()):
                return request, pipes
            for pipe in pipes:
                os.close(pipe)
            tests.sendall(b"%d\n" % pid)
            tests.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    sys.exit()


def _become(request, pipes):
    """Makes this fork the command that `request` describes."""
    for number, pipe in enumerate(pipes):
        os.dup2(pipe, number)
        os.close(pipe)
    if request["new_session"]:
        os.setsid()
    os.chdir(request["cwd"])
    os.umask(request["umask"])
    os.environ.clear()
    os.environ.update(request["env"])
    time.tzset()
    sys.argv[1:] = request["arguments"]
    runpy.run_module("davy", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _become(*_serve())
