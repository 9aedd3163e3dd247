"""The formats that a host understands, from `crates/wire/README.md`. None takes a key."""

import struct
from dataclasses import astuple, dataclass
from enum import IntEnum

_FRAME_HEAD = struct.Struct("<BII")
_PICK = struct.Struct("<II16sQ")
_PLACE = struct.Struct("<QI")
_COUNT = struct.Struct("<I")


class Kind(IntEnum):
    TASK = 1
    GRANT = 2
    DATA = 3
    MISSING = 4
    STORE_FAILED = 5
    EVIDENCE = 16
    READ = 17
    APPEND = 18
    DONE = 19
    FAILED = 20
    REFUSED = 21


@dataclass(frozen=True)
class Frame:
    kind: int
    request: int
    payload: bytes

    @classmethod
    def read(cls, pipe):
        """The next frame, or None once the pipe has closed."""
        head = pipe.read(_FRAME_HEAD.size)
        if len(head) < _FRAME_HEAD.size:
            return None
        kind, request, length = _FRAME_HEAD.unpack(head)
        payload = pipe.read(length)
        return cls(kind, request, payload) if len(payload) == length else None

    def __bytes__(self):
        return _FRAME_HEAD.pack(self.kind, self.request, len(self.payload)) + self.payload

    @property
    def object(self):
        """The name of what a read or an append is for."""
        return self.payload[2 : 2 + int.from_bytes(self.payload[:2], "little")].decode()


@dataclass(frozen=True)
class Order:
    job: str
    stage: int
    task: int
    picks: str

    @classmethod
    def parse(cls, line):
        _, job, stage, task, picks = line.split()
        return cls(job, int(stage), int(task), picks)

    def __str__(self):
        return " ".join(map(str, ("run", *astuple(self))))

    @property
    def id(self):
        return self.stage, self.task


@dataclass(frozen=True)
class Pick:
    """The object that is said to hold a task's output."""

    stage: int
    task: int
    output: str
    size: int


@dataclass(frozen=True)
class Done:
    """The state of an attempt that succeeded. Every other state stays a line of text."""

    pick: Pick
    receipt: str

    @classmethod
    def parse(cls, line):
        _, stage, task, output, size, receipt = line.split()
        return cls(Pick(int(stage), int(task), output, int(size)), receipt)

    def __str__(self):
        return " ".join(map(str, ("done", *astuple(self.pick), self.receipt)))


@dataclass
class Stream:
    header: bytes
    blocks: list[bytes]
    """In order. The final one is stored inline, whether or not it was sealed as the last."""


def decode_picks(data):
    assert data.startswith(b"DAVYPIK1")
    entries = _PICK.iter_unpack(data[8:])
    return [Pick(stage, task, output.hex(), size) for stage, task, output, size in entries]


def encode_picks(picks):
    entries = (_PICK.pack(p.stage, p.task, bytes.fromhex(p.output), p.size) for p in picks)
    return b"DAVYPIK1" + b"".join(entries)


def decode_output(data):
    """A task's streams, in the order of its consumers."""
    assert data.startswith(b"DAVYOUT1")

    def placed(places):
        return [data[start : start + length] for start, length in _PLACE.iter_unpack(places)]

    def stream(section):
        header, rest = _counted(section, 1)
        places, last = _counted(rest, _PLACE.size)
        return Stream(header, [*placed(places), last])

    # The slots start where the last section ends.
    slots = sum(_PLACE.unpack(data[-_PLACE.size :]))
    return [stream(section) for section in placed(data[slots:])]


def encode_output(streams):
    data = bytearray(b"DAVYOUT1")

    def place(part):
        data.extend(part)
        return _PLACE.pack(len(data) - len(part), len(part))

    def section(stream):
        *blocks, last = stream.blocks
        places = b"".join(map(place, blocks))
        header = _COUNT.pack(len(stream.header)) + stream.header
        return header + _COUNT.pack(len(blocks)) + places + last

    sections = [section(stream) for stream in streams]
    slots = b"".join(map(place, sections))
    return bytes(data) + slots


def flipped(data, at):
    """`data` with one bit of byte `at` changed."""
    changed = bytearray(data)
    changed[at] ^= 1
    return bytes(changed)


def _counted(data, width):
    """Splits off a count and that many items of `width` bytes."""
    end = _COUNT.size + _COUNT.unpack_from(data)[0] * width
    return data[_COUNT.size : end], data[end:]
