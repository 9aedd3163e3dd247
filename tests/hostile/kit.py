"""Stands between client and host, and between host and enclave, and records all that passes."""

import ast
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread

from davy.settings import PACKAGED_ENCLAVE, PACKAGED_HOST
from tests.hostile.host import Gone, Host, Lines
from tests.hostile.wire import Frame, Order


class Adversary:
    """Passes everything on. A test overrides one method, or gives a function in its place."""

    def __init__(self, **methods):
        assert all(hasattr(self, name) for name in methods)
        vars(self).update(methods)

    def launch(self, command):
        """The enclave to start, given `[PROGRAM, THREADS, OWNER...]`."""
        return command

    def attempt(self, host, order):
        """The state with which to answer the client's order."""
        return host.run(order)

    def evidence(self, evidence):
        return evidence

    def grant(self, grant):
        return grant

    def to_enclave(self, frame):
        """What to send in place of `frame`: a frame, or any bytes."""
        return frame

    def to_host(self, frame):
        return frame


def other_code(path):
    """A `launch` that starts a copy of the enclave at `path`, with one byte more."""

    def launch(command):
        shutil.copy(command[0], path)
        with path.open("ab") as program:
            program.write(b"\0")
        return [path, *command[1:]]

    return launch


class Kit:
    """A context manager. The client must start `program` as its host, and end within the block."""

    def __init__(self):
        self.adversary = Adversary()
        self.commands, self.lines, self.frames = [], [], []
        self.hosts, self.enclaves = [], []
        self._threads, self._errors = [], []

    def __enter__(self):
        # A socket's path must be shorter than pytest's folders are.
        self._folder = Path(tempfile.mkdtemp(prefix="davy-kit-"))
        self._log = (self._folder / "log").open("wb")
        self._address = str(self._folder / "socket")
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(self._address)
        self._listener.listen()
        self.program = self._plug("host")
        self.env = {"DAVY_HOST": self.program}
        self._enclave_program = self._plug("enclave")
        self._in_thread(self._accept)
        return self

    def __exit__(self, *_):
        with socket.socket(socket.AF_UNIX) as last:
            last.connect(self._address)
        for process in self.hosts + self.enclaves:
            process.kill()
        for thread in self._threads:
            thread.join(30)
        self._listener.close()
        self._log.close()
        shutil.rmtree(self._folder)
        self._raise_errors()

    def transcript(self):
        """Every byte that a host has been given or has sent, with hexadecimal words decoded."""
        self._raise_errors()
        text = "\n".join([*map(shlex.join, self.commands), *self.lines])
        parts = [text.encode(), (self._folder / "log").read_bytes(), *map(bytes, self.frames)]
        for word in text.split():
            with suppress(ValueError):
                parts.append(bytes.fromhex(word))
        return b"".join(parts)

    def forget(self):
        """Starts the record anew."""
        self.lines.clear()
        self.frames.clear()

    def _plug(self, role):
        plug = [sys.executable, "-IS", str(Path(__file__).with_name("plug.py"))]
        program = self._folder / role
        program.write_text(f'#!/bin/sh\nexec {shlex.join([*plug, self._address, role])} "$@"\n')
        program.chmod(0o755)
        return str(program)

    def _accept(self):
        while True:
            plug, _ = self._listener.accept()
            _, pipes, *_ = socket.recv_fds(plug, 1, 2)
            if not pipes:
                return plug.close()
            self._in_thread(self._serve, plug, *pipes)

    def _serve(self, plug, stdin, stdout):
        with (
            suppress(Gone, BrokenPipeError),
            plug,
            plug.makefile() as greeting,
            open(stdin, "rb") as incoming,
            open(stdout, "wb") as outgoing,
        ):
            role, *arguments = ast.literal_eval(greeting.readline())
            self.commands.append(arguments)
            serve = self._serve_client if role == "host" else self._serve_host
            serve(arguments, incoming, outgoing)

    def _serve_client(self, arguments, incoming, outgoing):
        client = Lines(incoming, outgoing, self.lines)
        command = [PACKAGED_HOST, *arguments, "--enclave", self._enclave_program]
        with self._started(command, self.hosts) as process:
            store = arguments[arguments.index("--store") + 1]
            host = Host(self, process, client, store, arguments.count("--owner"))
            while True:
                order = Order.parse(client.receive())
                client.send(self.adversary.attempt(host, order))

    def _serve_host(self, arguments, incoming, outgoing):
        command = self.adversary.launch([PACKAGED_ENCLAVE, *arguments])
        with self._started(command, self.enclaves) as enclave:
            inward = self._in_thread(self._relay, incoming, enclave.stdin, "to_enclave")
            self._relay(enclave.stdout, outgoing, "to_host")
            inward.join()

    def _relay(self, source, sink, hook):
        with suppress(BrokenPipeError), sink:
            while frame := Frame.read(source):
                self.frames.append(frame)
                sink.write(bytes(getattr(self.adversary, hook)(frame)))
                sink.flush()

    @contextmanager
    def _started(self, command, register):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._log}
        with subprocess.Popen(command, **pipes) as process:
            register.append(process)
            try:
                yield process
            finally:
                process.kill()

    def _in_thread(self, work, *arguments):
        def guarded():
            try:
                work(*arguments)
            except BaseException as error:
                self._errors.append(error)

        thread = Thread(target=guarded, daemon=True)
        thread.start()
        self._threads.append(thread)
        return thread

    def _raise_errors(self):
        """A fault in an adversary must fail its test, not pass for a host that died."""
        if self._errors:
            raise self._errors[0]
