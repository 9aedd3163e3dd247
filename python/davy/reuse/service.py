"""The result service's host, which is not trusted.

It passes each connection's messages to the enclave and keeps packs of sealed results for it, and
can read neither. `crates/results/src/host.rs` has the frames.
"""

import os
import socket
import socketserver
import struct
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO

from davy.settings import PACKAGED_ENCLAVE

PACKAGED_SERVICE = str(Path(PACKAGED_ENCLAVE).with_name("davy-results"))

_MAX_CONNECTIONS = 64
_MAX_MESSAGE = 16 << 20
_PATIENCE_SECONDS = 10

_LENGTH = struct.Struct("<I")
_HEAD = struct.Struct("<BQI")
_PLACE = struct.Struct("<QQQ")
_OPENED, _MESSAGE, _DATA = 1, 2, 3
_ANSWER, _REFUSE, _WRITE, _READ, _REMOVE = 1, 2, 3, 4, 5


def measured_words(quotas: Mapping[str, int]) -> list[str]:
    """The enclave's arguments for these applications, which its measurement covers."""
    return [word for key, quota in sorted(quotas.items()) for word in (key, f"{quota:064x}")]


class Packs:
    """A folder of sealed results. What it fails to keep, the enclave finds to be damaged."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def write(self, pack: int, data: bytes) -> None:
        with suppress(OSError):
            (self._folder / str(pack)).write_bytes(data)

    def read(self, places: bytes) -> bytes:
        return b"".join(self._part(*place) for place in _PLACE.iter_unpack(places))

    def remove(self, pack: int) -> None:
        with suppress(OSError):
            (self._folder / str(pack)).unlink()

    def _part(self, pack: int, start: int, length: int) -> bytes:
        with suppress(OSError), open(f"{self._folder}/{pack}", "rb", buffering=0) as file:
            return os.pread(file.fileno(), length, start).ljust(length, b"\0")
        return bytes(length)


class Service(socketserver.ThreadingTCPServer):
    """Listens at `address`, with the enclave that `command` starts. A context manager."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = _MAX_CONNECTIONS

    def __init__(self, address: tuple[str, int], command: Sequence[str], packs: Packs) -> None:
        self.enclave = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._packs, self._turn = packs, threading.Lock()
        self._free: SimpleQueue[int] = SimpleQueue()
        for number in range(_MAX_CONNECTIONS):
            self._free.put(number)
        self.address_family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        super().__init__(address, socketserver.BaseRequestHandler)

    def wait_for_enclave(self) -> None:
        """Return once it gives evidence. A VM takes longer to boot than an application waits."""
        with suppress(EOFError, BrokenPipeError):
            if self.exchange(_OPENED, 0, os.urandom(16)) is not None:
                return
        raise ChildProcessError(None, "the service's enclave did not start, or has no evidence")

    def finish_request(self, request: object, client_address: object) -> None:
        assert isinstance(request, socket.socket)
        with suppress(Empty):
            number = self._free.get(timeout=_PATIENCE_SECONDS)
            try:
                with suppress(OSError, EOFError, ValueError):
                    self._converse(request, number)
            finally:
                self._free.put(number)

    def service_actions(self) -> None:
        if self.enclave.poll() is not None:
            raise ChildProcessError(None, "the service's enclave has ended")

    def server_close(self) -> None:
        super().server_close()
        self.enclave.kill()
        self.enclave.wait()
        for pipe in filter(None, (self.enclave.stdin, self.enclave.stdout)):
            with suppress(OSError):
                pipe.close()

    def exchange(self, kind: int, number: int, message: bytes) -> bytes | None:
        """The enclave's answer to a connection's message, or None if it is to be closed."""
        assert self.enclave.stdout is not None
        with self._turn:
            self._send(kind, number, message)
            while True:
                kind, pack, length = _HEAD.unpack(_exactly(self.enclave.stdout, _HEAD.size))
                data = _exactly(self.enclave.stdout, length)
                if kind == _WRITE:
                    self._packs.write(pack, data)
                elif kind == _READ:
                    self._send(_DATA, 0, self._packs.read(data))
                elif kind == _REMOVE:
                    self._packs.remove(pack)
                else:
                    return data if kind == _ANSWER else None

    def _converse(self, connection: socket.socket, number: int) -> None:
        connection.settimeout(_PATIENCE_SECONDS)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        with connection.makefile("rb") as incoming:
            kind = _OPENED
            while (length := _LENGTH.unpack(_exactly(incoming, _LENGTH.size))[0]) <= _MAX_MESSAGE:
                answer = self.exchange(kind, number, _exactly(incoming, length))
                if answer is None:
                    return
                connection.sendall(_LENGTH.pack(len(answer)) + answer)
                kind = _MESSAGE

    def _send(self, kind: int, number: int, data: bytes) -> None:
        assert self.enclave.stdin is not None
        self.enclave.stdin.write(_HEAD.pack(kind, number, len(data)) + data)
        self.enclave.stdin.flush()


def _exactly(stream: IO[bytes], length: int) -> bytes:
    data = stream.read(length)
    if len(data) < length:
        raise EOFError
    return data
