"""A stand-in for Gramine's commands: `gramine.py LIBRARY SERVICE COMMAND ARGUMENT...`.

It runs the enclave as a plain process with `gramine.c` preloaded, and has the test's service sign
its quotes. Its MRENCLAVE, like the real one, covers the manifest and the program.
"""

import hashlib
import json
import os
import re
import shlex
import sys
import tempfile
import urllib.request
from pathlib import Path

LIBRARY, SERVICE, COMMAND, *ARGUMENTS = sys.argv[1:]


def manifest(template, output):
    text = Path(template).read_text().replace("{{ gramine.runtimedir() }}", "/g")
    # As Gramine does, this replaces the runtime's folder with the files in it.
    Path(output).write_text(text.replace('"file:/g/"', f'"file:{LIBRARY}"'))


def sgx_gen_private_key(path):
    Path(path).touch(exist_ok=False)


def sgx_sign(*words):
    given = {flag: Path(value) for flag, value in zip(words[::2], words[1::2], strict=True)}
    assert given["--key"].exists()
    given["--output"].write_bytes(given["--manifest"].read_bytes())
    given["--sigfile"].write_text(_mrenclave(given["--output"]))


def sgx_sigstruct_view(flag, style, sigfile):
    assert (flag, style) == ("--output-format", "json")
    print(json.dumps({"mr_enclave": Path(sigfile).read_text()}))


def sgx(application):
    signed = Path(f"{application}.manifest.sgx")
    device = Path(tempfile.mkdtemp(dir=Path(LIBRARY).parent))
    (device / "attestation_type").write_text("dcap")
    (device / "user_report_data").write_bytes(bytes(64))
    quoting = [sys.executable, "-IS", __file__, LIBRARY, SERVICE, "quote", _mrenclave(signed)]
    env = {"LD_PRELOAD": LIBRARY, "ATTESTATION": str(device), "MAKE_QUOTE": shlex.join(quoting)}
    os.dup2(1, 2)
    os.execve("davy-enclave", json.loads(re.search("argv = (.*)", signed.read_text())[1]), env)


def quote(mrenclave):
    device = Path(os.environ["ATTESTATION"])
    data = (device / "user_report_data").read_bytes().hex()
    with urllib.request.urlopen(f"{SERVICE}/quote/{mrenclave}/{data}") as reply:
        (device / "quote").write_bytes(reply.read())


def _mrenclave(signed):
    return hashlib.sha256(signed.read_bytes() + Path("davy-enclave").read_bytes()).hexdigest()


globals()[COMMAND.replace("-", "_")](*ARGUMENTS)
