"""What a store can do to kept results, and what the result service's host can do to shared ones."""

import threading
from contextlib import contextmanager

from davy._native import owner_of, simulated_measurement
from davy.reuse.host import PACKAGED_SERVICE, Packs, Service, measured_words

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


class Meddler(Service):
    """The real host and enclave. `meddle(step, answer)` gives what to send in an answer's place.

    Step 0 of a connection is the evidence, 1 the welcome, and 2 the reply to the first request.
    """

    def __init__(self, folder, quotas):
        words = measured_words({owner_of(key): quota for key, quota in quotas.items()})
        self.folder, self.meddle = folder, lambda step, answer: answer
        self.seen, self.answers, self._steps = [], {}, {}
        super().__init__(("127.0.0.1", 0), [PACKAGED_SERVICE, "1", *words], Packs(folder))
        self.policy = (
            f'service = "127.0.0.1:{self.server_address[1]}"\nwriters = []\n'
            f'simulated.measurements = ["{simulated_measurement(PACKAGED_SERVICE, words)}"]\n'
        )

    def exchange(self, kind, number, message):
        step = self._steps[number] = 0 if kind == 1 else self._steps[number] + 1
        answer = super().exchange(kind, number, message)
        self.seen += [message, answer or b""]
        self.answers.setdefault(step, answer)
        return self.meddle(step, answer)

    def packs(self):
        return sorted(self.folder.iterdir(), key=lambda pack: int(pack.name))


@contextmanager
def service(folder, quotas):
    """A running `Meddler` on loopback, for public keys and their quotas."""
    folder.mkdir()
    with Meddler(folder, quotas) as host:
        thread = threading.Thread(target=host.serve_forever, args=[0.02])
        thread.start()
        try:
            yield host
        finally:
            host.shutdown()
            thread.join()
