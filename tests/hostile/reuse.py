"""What a store can do to kept results, and what the result service's host can do to shared ones."""

import itertools
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

from davy._native import owner_of, simulated_measurement
from davy.reuse.service import PACKAGED_SERVICE, measured_words, start

# Each move changes one file. `other` is the true content of another entry, or of an earlier one.
MOVES = {
    "swap": lambda file, other: file.write_bytes(other),
    "flip": lambda file, other: file.write_bytes(flipped(file.read_bytes())),
    "cut": lambda file, other: file.write_bytes(file.read_bytes()[:45]),
    "empty": lambda file, other: file.write_bytes(b""),
    "forge": lambda file, other: file.write_bytes(file.read_bytes()[:40] + other[40:]),
    "remove": lambda file, other: file.unlink(),
}


def flipped(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


class Meddler(socketserver.ThreadingTCPServer):
    """A proxy before the real host and enclave, which listen at `host_address`.

    `meddle(step, answer)` returns what to send in an answer's place, or None to close the
    connection. Step 0 is the evidence, 1 the welcome, and 2 the reply to the first request.
    """

    daemon_threads = True

    def __init__(self, folder, words, host_port):
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.folder, self.meddle = folder, lambda step, answer: answer
        self.seen, self.answers, self.host_address = [], {}, ("127.0.0.1", host_port)
        self.policy = (
            f'service = "127.0.0.1:{self.server_address[1]}"\nwriters = []\n'
            f'simulated.measurements = ["{simulated_measurement(PACKAGED_SERVICE, words)}"]\n'
        )

    def finish_request(self, application, _address):
        with socket.create_connection(self.host_address) as host, suppress(OSError, EOFError):
            for step in itertools.count():
                _send(host, message := _receive(application))
                answer = _receive(host)
                self.seen += [message, answer]
                self.answers.setdefault(step, answer)
                if (answer := self.meddle(step, answer)) is None:
                    return
                _send(application, answer)

    def packs(self):
        return sorted(self.folder.iterdir(), key=lambda pack: int(pack.name))


def _send(connection, message):
    connection.sendall(len(message).to_bytes(4, "little") + message)


def _receive(connection):
    def exactly(length):
        if len(data := connection.recv(length, socket.MSG_WAITALL)) < length:
            raise EOFError
        return data

    return exactly(int.from_bytes(exactly(4), "little"))


@contextmanager
def service(folder, quotas):
    """A running `Meddler` on loopback, for public keys and their quotas."""
    folder.mkdir()
    words = measured_words({owner_of(key): quota for key, quota in quotas.items()})
    with (
        start("127.0.0.1", 0, str(folder), [PACKAGED_SERVICE, "1", *words]) as real,
        Meddler(folder, words, real.port) as meddler,
    ):
        thread = threading.Thread(target=meddler.serve_forever, args=[0.02])
        thread.start()
        try:
            yield meddler
        finally:
            meddler.shutdown()
            thread.join()
