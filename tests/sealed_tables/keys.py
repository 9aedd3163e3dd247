"""A home's keys, and the envelopes, wraps and invitations that they open."""

import os
from functools import cached_property

from blake3 import blake3
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from tests.sealed_tables.messages import Invitation
from tests.sealed_tables.protobuf import decode

_HPKE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.CHACHA20_POLY1305)


class Keys:
    """Root secrets, oldest first. The newest signs, and all of them decrypt."""

    def __init__(self, *secrets):
        self.secrets = secrets

    @classmethod
    def of(cls, home):
        stored = (home / "root.key").read_bytes()
        assert (stored[:8], stored[-32:]) == (b"DAVYKEY1", digest(stored[:-32]))
        return cls(*(stored[at : at + 32] for at in range(8, len(stored) - 32, 32)))

    def rotated(self):
        return Keys(*self.secrets, os.urandom(32))

    def newest_first(self):
        """These keys, and then as they were before each rotation."""
        return [self, *(Keys(*self.secrets[:end]) for end in range(len(self.secrets) - 1, 0, -1))]

    def derive(self, label, context=b""):
        return HKDF(SHA256(), 32, b"davy 1", label + b"\0" + context).derive(self.secrets[-1])

    @property
    def folder(self):
        return Keys(self.secrets[0]).derive(b"store folder")[:16].hex()

    @cached_property
    def signing(self):
        return Ed25519PrivateKey.from_private_bytes(self.derive(b"signing key"))

    @cached_property
    def sharing(self):
        """RFC 9180's `DeriveKeyPair`, for X25519."""
        label = b"HPKE-v1KEM\x00\x20"
        kdf = HKDF(SHA256(), 32, None, b"\x00\x20" + label + b"sk")
        seed = label + b"dkp_prk" + self.derive(b"sharing key")
        return X25519PrivateKey.from_private_bytes(kdf.derive(seed))

    @cached_property
    def public(self):
        return b"".join(key.public_key().public_bytes_raw() for key in (self.signing, self.sharing))

    @property
    def signer(self):
        return self.public[:32]

    @property
    def printed(self):
        return printed(self.public)

    def unwrap(self, info, wrapped):
        """What was encrypted to any of these keys, or None."""
        for keys in self.newest_first():
            try:
                return _HPKE.decrypt(wrapped, keys.sharing, info)
            except InvalidTag:
                continue
        return None

    def open_invitation(self, stored):
        magic, owner, signature, wrapped = stored[:8], stored[8:40], stored[40:104], stored[104:]
        for keys in self.newest_first():
            context = magic + owner + keys.public
            if (plaintext := keys.unwrap(context, wrapped)) is not None:
                verify(owner, signature, context + wrapped)
                return decode(Invitation, plaintext)
        raise AssertionError("the invitation is for another home")


def derive(home, label, context=b""):
    """A key from the first root secret of `home`."""
    return Keys.of(home).newest_first()[-1].derive(label, context)


def signing_key(home):
    return Keys.of(home).signing


def digest(data):
    return blake3(data).digest()


def verify(signer, signature, message):
    Ed25519PublicKey.from_public_bytes(signer).verify(signature, message)


def wrap(public, info, plaintext):
    return _HPKE.encrypt(plaintext, X25519PublicKey.from_public_bytes(public[32:]), info)


def seal(magic, secret, context, plaintext):
    start = magic + os.urandom(32)
    return start + _cipher(start, secret, context).encrypt(bytes(12), plaintext, start)


def unseal(magic, secret, context, envelope):
    """An envelope's plaintext, or None if it is of another kind, secret or context."""
    start = magic + envelope[8:40]
    try:
        plaintext = _cipher(start, secret, context).decrypt(bytes(12), envelope[40:], start)
    except InvalidTag:
        return None
    return plaintext if envelope.startswith(magic) else None


def _cipher(start, secret, context):
    return AESGCM(HKDF(SHA256(), 32, start[8:], start[:8] + context).derive(secret))


def printed(public):
    """A public key as `davy key show` prints it."""
    return f"davy1{public.hex()}{digest(public)[:4].hex()}"
