"""The test's vendors, their service on this machine, and a client that has their roots."""

import functools
import json
import os
import subprocess
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from davy.settings import PACKAGED_ENCLAVE, PACKAGED_HOST
from tests.attestation.amd import Amd
from tests.attestation.intel import Intel
from tests.harness import ROOT, TIMEOUT_SECONDS

SIZES = {"sgx": 32, "tdx": 4 * 48, "snp": 48}
REGISTERS = ("mrtd", "rtmr0", "rtmr1", "rtmr2")


class Service(ThreadingHTTPServer):
    """Serves `pages`, from path to body and headers, unless `fault(path)` gives another reply."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages, self.requests = {}, []
        self.fault = lambda path: None

    def reply(self, path):
        self.requests.append(path)
        usual = (200, *self.pages[path]) if path in self.pages else (404, b"", {})
        return self.fault(path) or usual


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, body, headers = self.server.reply(self.path)
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with Service() as service:
        Thread(target=service.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield service
        finally:
            service.shutdown()


@functools.cache
def vendors():
    return Intel(), {product: Amd(product) for product in ("Milan", "Genoa", "Turin")}


@functools.cache
def other_client():
    """`crates/client/examples/other_roots.rs`, which `cargo test` builds and nothing installs."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    target = ROOT / (os.environ.get("CARGO_TARGET_DIR") or cache / "davy" / "target")
    program = target / "release" / "examples" / "other_roots"
    if not program.exists():
        build = ["build", "--workspace", "--release", "--locked", "--example", program.name]
        subprocess.run(["sh", "scripts/cargo", *build], cwd=ROOT, check=True)
    return program


class World:
    def __init__(self, davy, service):
        self.davy, self.service = davy, service
        self.intel, self.amd = vendors()
        self.chip = self.amd["Genoa"].chip()
        self.policy = davy.folder / "policy.toml"
        self.folder = davy.folder / "evidence"

    def quote(self, platform, measurement, data, **options):
        if platform == "snp":
            return self.chip.report(measurement, data, **options)
        return self.intel.quote(platform, measurement, data, **options)

    def publish(self, platform, **options):
        maker = (
            self.chip.pages if platform == "snp" else functools.partial(self.intel.pages, platform)
        )
        self.service.pages = maker(**options)

    def trust(self, platform, *measurements, rules=""):
        """Writes a policy whose collateral comes from the test's service."""
        listed = ", ".join(_entry(platform, measurement) for measurement in measurements)
        cache = f'collateral = "{self.service.url}"'
        self.policy.write_text(f"[{platform}]\nmeasurements = [{listed}]\n{cache}\n{rules}\n")

    def save(self, platform, **options):
        """Puts a quote in the folder, publishes its collateral, and trusts its measurement."""
        measurement = bytes(range(SIZES[platform]))
        self.folder.mkdir(exist_ok=True)
        name = "report.bin" if platform == "snp" else "quote.bin"
        (self.folder / name).write_bytes(self.quote(platform, measurement, bytes(64), **options))
        self.publish(platform)
        self.trust(platform, measurement)
        return measurement

    def inspect(self, status=0, at=None):
        return self._ask(status, {"inspect": {"folder": self.folder, "at": at, "fetch": True}})

    def query(self, sql, status=0, env=None, **settings):
        """The rows and the report."""
        places = {"store": self.davy.store, "host": PACKAGED_HOST, "enclave": PACKAGED_ENCLAVE}
        return self._ask(status, {"query": {"sql": sql, **places, **settings}}, env)

    def _ask(self, status, action, env=None):
        """The answer if `status` is 0, and otherwise the error."""
        roots = [vendor.root.fingerprint() for vendor in (self.intel, *self.amd.values())]
        request = {"roots": roots, "home": self.davy.home, "policy": self.policy, "action": action}
        done = subprocess.run(
            [other_client()],
            input=json.dumps(request, default=str),
            env=self.davy.env | (env or {}),
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
        assert done.returncode == status, done.stderr
        return done.stderr if status else json.loads(done.stdout)


def _entry(platform, measurement):
    if platform != "tdx":
        return f'"{measurement.hex()}"'
    values = (measurement[at : at + 48].hex() for at in range(0, SIZES["tdx"], 48))
    return f"{{ {', '.join(map('{} = {!r}'.format, REGISTERS, values))} }}"
