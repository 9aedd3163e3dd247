"""The real `davy-host`, as something that an adversary drives, with the store that it serves."""

import secrets
from dataclasses import replace
from pathlib import Path

from tests.hostile.wire import Done, Pick, decode_picks, encode_picks


class Gone(Exception):
    """The other end of a pipe has closed."""


class Lines:
    """A conversation over two pipes. Every line goes into `transcript`."""

    def __init__(self, incoming, outgoing, transcript):
        self._incoming, self._outgoing, self._transcript = incoming, outgoing, transcript

    def receive(self):
        line = self._incoming.readline().decode().strip()
        if not line:
            raise Gone
        self._transcript.append(line)
        return line

    def send(self, line):
        self._transcript.append(str(line))
        try:
            self._outgoing.write(f"{line}\n".encode())
            self._outgoing.flush()
        except BrokenPipeError:
            raise Gone from None


class Host:
    def __init__(self, kit, process, client, store, owners):
        self.process = process
        self.store = Path(store)
        self._owners = owners
        self._kit = kit
        self._client = client
        self._real = Lines(process.stdout, process.stdin, kit.lines)
        self._orders = {}

    def run(self, order):
        """One attempt, with any attestation that it needs. Returns its state."""
        self._orders[order.job, order.id] = order
        self._real.send(order)
        line = self._real.receive()
        if line.startswith("evidence "):
            adversary = self._kit.adversary
            self._client.send(f"evidence {adversary.evidence(_payload(line)).hex()}")
            for _ in range(self._owners):
                self._real.send(f"grant {adversary.grant(_payload(self._client.receive())).hex()}")
            line = self._real.receive()
        return Done.parse(line) if line.startswith("done ") else line

    def rerun(self, job, pick):
        """The output of a new attempt at the task that made `pick`, on the same inputs."""
        return self.run(self._orders[job, (pick.stage, pick.task)]).pick

    def scratch(self, job):
        return self.store / "jobs" / job

    def output(self, job, pick):
        """The file of `pick`."""
        return self.scratch(job) / "outputs" / pick.output

    def plant(self, job, pick, data):
        """Stores `data` as another output of the task of `pick`."""
        planted = Pick(pick.stage, pick.task, secrets.token_hex(16), len(data))
        self.output(job, planted).write_bytes(data)
        return planted

    def picks(self, order):
        """The outputs that `order` says to read."""
        if order.picks == "-":
            return []
        return decode_picks((self.scratch(order.job) / "picks" / order.picks).read_bytes())

    def with_picks(self, order, picks):
        """The same order, on other inputs."""
        name = secrets.token_hex(16)
        (self.scratch(order.job) / "picks" / name).write_bytes(encode_picks(picks))
        return replace(order, picks=name)


def _payload(line):
    return bytes.fromhex(line.split()[1])
