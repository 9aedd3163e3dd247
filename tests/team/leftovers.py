"""Finds the objects that no table needs, by asking `davy verify` whether it misses them."""

import re
import shutil
import tempfile
from pathlib import Path

_ID, _ENTRY = "[0-9a-f]{32}", r"\d{20}"
_OF_A_LOG = re.compile(rf"{_ID}/(names|logs/{_ID})/{_ENTRY}")
_OF_A_WRITE = re.compile(rf"{_ID}/{_ID}/{_ID}/{_ID}\.(parquet|hashes|manifest)")


def leftovers(owner, store=None):
    """The names of the objects that neither a log nor a kept version of `owner`'s tables has.

    `store` is a folder with the store's objects. The search works on copies of it and of the home.
    """
    with tempfile.TemporaryDirectory() as scratch:
        home = shutil.copytree(owner.home, Path(scratch, "home"))
        store = shutil.copytree(store or owner.store, Path(scratch, "store"))
        verify = ("verify", "--home", home, "--store", store)
        owner.ok(*verify)

        def unmissed(names):
            hidden = {name: (store / name).read_bytes() for name in names}
            for name in hidden:
                (store / name).unlink()
            faults = owner.run(*verify).stderr
            for name, contents in hidden.items():
                (store / name).write_bytes(contents)
            return [name for name in names if name not in faults]

        names = [str(path.relative_to(store)) for path in store.rglob("*") if path.is_file()]
        names = [name for name in names if not _OF_A_LOG.fullmatch(name)]
        written = [name for name in names if _OF_A_WRITE.fullmatch(name)]
        # A missing manifest hides all that it lists, so each goes alone.
        manifests = [name for name in written if name.endswith(".manifest")]
        groups = [set(written) - set(manifests), *([name] for name in manifests)]
        unused = [name for group in groups for name in unmissed(group)]
        return sorted([*unused, *(set(names) - set(written))])
