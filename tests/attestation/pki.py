"""Certificates and revocation lists for the test's own vendors."""

import hashlib
import time
from datetime import datetime, timezone

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

DAY = 86400
NOW = int(time.time())


class Key:
    """A key with its certificate. Without an `issuer` it is a root."""

    def __init__(self, name, private, issuer=None, ca=True, extensions=None, days=365):
        self.private = private
        self.name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
        issuer = issuer or self
        builder = x509.CertificateBuilder(
            issuer_name=issuer.name,
            subject_name=self.name,
            public_key=private.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=date(NOW - DAY),
            not_valid_after=date(NOW + days * DAY),
        ).add_extension(x509.BasicConstraints(ca, None), critical=True)
        for oid, value in (extensions or {}).items():
            extension = x509.UnrecognizedExtension(x509.ObjectIdentifier(oid), value)
            builder = builder.add_extension(extension, critical=False)
        self.certificate = issuer._signed(builder)
        self.der = self.certificate.public_bytes(Encoding.DER)
        self.pem = self.certificate.public_bytes(Encoding.PEM)

    def fingerprint(self):
        public = self.private.public_key()
        info = public.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
        return hashlib.sha256(info).hexdigest()

    def revocations(self, revoked=(), days=30):
        """A list in DER, of those of `revoked` that this key issued."""
        builder = x509.CertificateRevocationListBuilder(
            self.name, date(NOW - DAY), date(NOW + days * DAY)
        ).add_extension(x509.CRLNumber(1), critical=False)
        for key in revoked:
            if key.certificate.issuer == self.name:
                entry = x509.RevokedCertificateBuilder(key.certificate.serial_number, date(NOW - 1))
                builder = builder.add_revoked_certificate(entry.build())
        return self._signed(builder).public_bytes(Encoding.DER)

    def _signed(self, builder):
        if isinstance(self.private, rsa.RSAPrivateKey):
            pss = padding.PSS(padding.MGF1(hashes.SHA384()), 48)
            return builder.sign(self.private, hashes.SHA384(), rsa_padding=pss)
        return builder.sign(self.private, hashes.SHA256())


def signature(private, data, width=32, order="big"):
    """ECDSA's two numbers, side by side."""
    digest = hashes.SHA256() if private.key_size == 256 else hashes.SHA384()
    numbers = decode_dss_signature(private.sign(data, ec.ECDSA(digest)))
    return b"".join(number.to_bytes(width, order) for number in numbers)


def date(seconds):
    return datetime.fromtimestamp(seconds, timezone.utc)


def der(tag, *parts):
    body = b"".join(parts)
    length = len(body).to_bytes(2, "big").lstrip(b"\0")
    return bytes([tag, *([0x80 | len(length)] if len(body) > 127 else [])]) + length + body


def integer(value):
    return der(2, value.to_bytes(value.bit_length() // 8 + 1, "big"))


def laid_out(size, fields):
    """Zeros, with `fields` at their offsets."""
    data = bytearray(size)
    for offset, value in fields.items():
        data[offset : offset + len(value)] = value
    return bytes(data)
