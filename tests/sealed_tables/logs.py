"""Reads a log's entries and charters, and signs new ones.

Signing checks nothing, so a test can `replace` any field of a draft and see what Davy makes of it.
"""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from tests.sealed_tables.keys import digest, seal, unseal, verify, wrap
from tests.sealed_tables.messages import Body, Header, Link, SignedCharter, Terms, Text
from tests.sealed_tables.protobuf import decode, encode, padded, unpadded


@dataclass(frozen=True)
class Charter:
    """`terms` and `epoch` are None for one who is no member, and `stored` is empty in a draft."""

    text: Text
    terms: Terms | None
    epoch: bytes | None
    stored: bytes = b""

    @property
    def link(self):
        return Link(self.text.made_at, digest(self.stored))


@dataclass(frozen=True)
class Entry:
    """`body` is None for one who is no member, and `stored` is empty in a draft."""

    number: int
    version: int
    links: tuple[Link, ...]
    charter: Charter
    body: Body | None
    stored: bytes = b""

    @property
    def link(self):
        return Link(self.number, digest(self.stored))

    @property
    def checkpoint(self):
        return f"{self.number}:{digest(self.stored).hex()}"

    def next(self, version=None, charter=None, names=()):
        """A draft of the entry after this one, which makes `version` or else repeats the last."""
        body = replace(self.body, version=version or self.body.version, names=names, abandoned=())
        links = links_after(self.number, self.link, self.links)
        number = self.version + (version is not None)
        return Entry(self.number + 1, number, links, charter or self.charter, body)

    def next_charter(self, is_dropped=False, **changes):
        """A draft of the charter for the entry after this one, with `changes` to the terms."""
        old = self.charter
        terms = replace(old.terms, **{"signed_at": old.terms.signed_at + 1, **changes})
        links = links_after(old.text.serial, old.link, old.text.links)
        text = replace(old.text, serial=old.text.serial + 1, made_at=self.number + 1, links=links)
        text = replace(text, owner=terms.owner[:32], is_dropped=is_dropped)
        if _readers(terms) == _readers(old.terms):
            return Charter(text, terms, old.epoch)
        return Charter(replace(text, wraps=()), terms, os.urandom(32))


@dataclass(frozen=True)
class Log:
    store: Path
    folder: str

    def path(self, number):
        return self.store / self.folder / f"{number:020}"

    def numbers(self):
        return sorted(int(path.name) for path in (self.store / self.folder).glob("[0-9]" * 20))

    def head(self, keys):
        return self.read(self.numbers()[-1], keys)

    def read(self, number, keys, epochs=()):
        return self.open(self.path(number).read_bytes(), keys, epochs)

    def put(self, entry):
        self.path(entry.number).parent.mkdir(parents=True, exist_ok=True)
        self.path(entry.number).write_bytes(entry.stored)
        return entry

    def append(self, draft, keys):
        return self.put(self.sign(draft, keys))

    def open(self, stored, keys, epochs=()):
        """Opens as much of an entry as `keys` and `epochs` do, and checks those signatures."""
        assert stored.startswith(b"DAVYLOG2")
        end = 12 + int.from_bytes(stored[8:12], "little")
        header, sealed = decode(Header, stored[12:end]), stored[end:-64]
        assert tuple(link.entry for link in header.links) == targets(header.number)
        charter, body = self._open_charter(header.charter, keys, epochs), None
        if charter.epoch:
            context = self.bound(b"DAVYLOG2", stored[:end])
            body = decode(Body, unpadded(unseal(b"DAVYENT2", charter.epoch, context, sealed)))
            verify(body.signer, stored[-64:], context + sealed)
        return Entry(header.number, header.version, header.links, charter, body, stored)

    def sign(self, draft, keys, signer=None):
        """Signs an entry, and its charter if that is a draft. `signer` is who the body says did."""
        charter = draft.charter if draft.charter.stored else self.sign_charter(draft.charter, keys)
        body = replace(draft.body, signer=signer or keys.signer)
        header = encode(Header(draft.number, draft.version, draft.links, charter.stored))
        start = b"DAVYLOG2" + len(header).to_bytes(4, "little") + header
        context = self.bound(b"DAVYLOG2", start)
        sealed = seal(b"DAVYENT2", charter.epoch, context, padded(encode(body), 1024))
        stored = start + sealed + keys.signing.sign(context + sealed)
        return replace(draft, charter=charter, body=body, stored=stored)

    def sign_charter(self, draft, keys):
        """Signs a charter, and wraps its epoch's key if the draft has no wraps."""
        info = self.bound(b"DAVYEPK2", draft.text.owner)
        wraps = draft.text.wraps or [wrap(key, info, draft.epoch) for key in _readers(draft.terms)]
        plaintext = padded(encode(draft.terms), 512)
        terms = seal(b"DAVYTRM2", draft.epoch, self.folder.encode(), plaintext)
        text = replace(draft.text, wraps=tuple(wraps), terms=terms)
        signature = keys.signing.sign(self.bound(b"DAVYCHT2", encode(text)))
        handover = self.bound(b"DAVYROT2", encode(text))
        handovers = b"".join(old.signing.sign(handover) for old in keys.newest_first()[1:])
        stored = encode(SignedCharter(encode(text), signature, handovers))
        return replace(draft, text=text, stored=stored)

    def bound(self, magic, data):
        return magic + digest(self.folder.encode()) + data

    def _open_charter(self, stored, keys, epochs):
        signed = decode(SignedCharter, stored)
        text = decode(Text, signed.text)
        verify(text.owner, signed.signature, self.bound(b"DAVYCHT2", signed.text))
        info = self.bound(b"DAVYEPK2", text.owner)
        for epoch in filter(None, [*epochs, *(keys.unwrap(info, each) for each in text.wraps)]):
            if terms := unseal(b"DAVYTRM2", epoch, self.folder.encode(), text.terms):
                return Charter(text, decode(Terms, unpadded(terms)), epoch, stored)
        return Charter(text, None, None, stored)


def targets(number):
    """The numbers of the items that an item links to, nearest first."""
    found = [number - 1] if number else []
    while found and found[-1]:
        found.append(found[-1] & found[-1] - 1)
    return tuple(found)


def links_after(number, link, links):
    """The links of the item after `number`, given the link to that one, and its own links."""
    known = {number: link, **dict(zip(targets(number), links, strict=True))}
    return tuple(known[target] for target in targets(number + 1))


def names_log(store, keys):
    return Log(store, f"{keys.folder}/names")


def names_of(log, keys):
    """The id of each table in a log of names, by its name."""
    last, names = log.numbers()[-1], {}
    for number in reversed(targets(last + 1)[:-1]):
        names.update((each.name, each.table) for each in log.read(number, keys).body.names)
    return {name: table for name, table in names.items() if table}


def _readers(terms):
    return [terms.owner, *(member.key for member in terms.members)]
