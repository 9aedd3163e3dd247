"""An owner who has a client of its own making, written from `crates/wire/README.md`.

It signs whatever it likes, writes its own grants, and so knows its share of a job. With the `Kit`
it controls the host as well.
"""

import secrets
import struct
from contextlib import contextmanager, suppress
from threading import Event, Thread

from blake3 import blake3
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from tests.sealed_tables import Keys, decode_message, open_table, signing_key

_SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.CHACHA20_POLY1305)


class DishonestOwner:
    def __init__(self, party):
        self.party = party
        self.share = secrets.token_bytes(32)
        self._signer = signing_key(party.home)

    def forge(self, signed, changes):
        """A copy of an offer or a proposal under this owner's name, with some fields replaced."""
        body = encode_message({**read_signed(signed), **changes})
        unsigned = signed.read_bytes()[:8] + bytes.fromhex(self.party.key) + body
        forged = self.party.folder / secrets.token_hex(8)
        forged.write_bytes(unsigned + self._signer.sign(unsigned))
        return forged

    def file_keys(self, table):
        files = open_table(self.party, table).files
        return {str(f.data.relative_to(self.party.store).with_suffix("")): f.key for f in files}

    def noise_secret(self, offer):
        """The secret to which one of its own private offers commits."""
        return Keys.of(self.party.home).derive(b"noise secret", read_signed(offer)[6][0])

    def passing_off(self, job, approved):
        """A context in which runs of `job` are shown to the owners who look for `approved`."""
        shown = self._runs(approved)
        shown.mkdir(parents=True, exist_ok=True)
        return self._watching(job, lambda run: (shown / run).touch())

    def attending(self, job, seat, file_keys, as_owner=None, noise_secrets=(), measurement=b""):
        """A context in which it answers for the owner at `seat`, signing with its own key."""
        owner = bytes.fromhex(as_owner or self.party.key)
        keys = [encode_message({1: [name.encode()], 2: [key]}) for name, key in file_keys.items()]
        given = {3: [self.share], 4: keys, 5: noise_secrets, 6: [measurement]}
        return self._watching(job, lambda run: self._answer(job, run, seat, owner, given))

    def open_stream(self, stream, job):
        """A stream's plaintext, if any secret that this owner can derive opens it."""
        guesses = [self.share, self.share * 2, bytes(32) + self.share, self.share + bytes(32)]
        job_keys = [_derive(shares, b"job key", bytes.fromhex(job)) for shares in guesses]
        known = [_derive(self.share, b"result"), *(_derive(key, b"shuffle") for key in job_keys)]
        magic, salt, fields = stream.header[:8], stream.header[8:40], stream.header[40:-16]
        for secret in known:
            cipher = AESGCM(HKDF(SHA256(), 32, salt, magic + fields).derive(secret))
            with suppress(InvalidTag):
                blocks = enumerate(stream.blocks, 1)
                return b"".join(
                    cipher.decrypt(n.to_bytes(12, "big"), b[:-1], b[-1:]) for n, b in blocks
                )
        return None

    @contextmanager
    def _watching(self, job, on_run):
        stop = Event()

        def watch():
            while not stop.wait(0.01):
                # A run may be cleaned up at any moment.
                with suppress(FileNotFoundError):
                    for run in self._runs(job).glob("?" * 32):
                        on_run(run.name)

        thread = Thread(target=watch)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def _runs(self, job):
        return self.party.store / "jobs" / blake3(job.read_bytes()).hexdigest(16)

    def _answer(self, job, run, seat, owner, given):
        scratch = self.party.store / "jobs" / run
        size = (scratch / "job").stat().st_size
        grant = encode_message({1: read_signed(job)[9], 2: [size], **given})
        for word in ("ready", "taken"):
            _put(scratch / f"{word}.{seat}", b"1")
        for request in scratch.glob(f"evidence/{'?' * 32}"):
            enclave = decode_message(request.read_bytes()[8:])[2][0]
            context = b"DAVYGRT1" + owner + enclave + bytes.fromhex(run)
            body = _SUITE.encrypt(grant, X25519PublicKey.from_public_bytes(enclave), info=context)
            (scratch / "grants").mkdir(exist_ok=True)
            signed = b"DAVYGRT1" + self._signer.sign(context + body) + body
            _put(scratch / "grants" / f"{request.name}.{seat}", signed)


def read_signed(path):
    """The fields of an offer or a proposal."""
    return decode_message(path.read_bytes()[40:-64])


def encode_message(fields):
    def field(number, value):
        if isinstance(value, int):
            return _varint(number << 3) + _varint(value)
        if isinstance(value, float):
            return _varint(number << 3 | 1) + struct.pack("<d", value)
        return _varint(number << 3 | 2) + _varint(len(value)) + value

    return b"".join(field(number, value) for number, values in fields.items() for value in values)


def _varint(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def _derive(secret, label, context=b""):
    return HKDF(SHA256(), 32, b"davy 1", label + b"\0" + context).derive(secret)


def _put(path, data):
    if not path.exists():
        draft = path.with_name("draft")
        draft.write_bytes(data)
        draft.rename(path)
