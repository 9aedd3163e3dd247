"""An S3 server that checks signatures: SeaweedFS, with one bucket."""

import json
import os
import secrets
from pathlib import Path

from pyarrow import fs

from tests.servers import install
from tests.servers.server import LOOPBACK, Server, free_ports, listening

_BUCKET = "davy"
_REGION = "us-east-1"


class S3Server(Server):
    """A store at `url`, for processes that have `env`."""

    url: str
    """`s3://BUCKET/PREFIX`. Any other prefix in the bucket works as well."""
    env: dict[str, str]
    """The endpoint and credentials, so that no client looks for a metadata service."""
    filesystem: fs.S3FileSystem
    """The same server for tests that read, damage or delete `BUCKET/KEY`."""

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        # SeaweedFS has no option for where these go.
        for port in self._ports.values():
            for socket in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):
                socket.unlink()

    def objects(self, url: str | None = None) -> list[str]:
        """The names of the objects under `url` (by default this store's), relative to it."""
        prefix = (url or self.url).removeprefix("s3://").rstrip("/")
        found = self.filesystem.get_file_info(
            fs.FileSelector(prefix, recursive=True, allow_not_found=True)
        )
        return sorted(entry.path.removeprefix(f"{prefix}/") for entry in found if entry.is_file)

    def _start(self) -> None:
        services = ("master", "volume", "filer", "s3")
        options = [f"{service}.{port}" for service in services for port in ("port", "port.grpc")]
        self._ports = ports = dict(zip(options, free_ports(len(options)), strict=True))
        self.url = f"s3://{_BUCKET}/store"
        self.env = {
            "AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{ports['s3.port']}",
            "AWS_ACCESS_KEY_ID": secrets.token_hex(10),
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(20),
            "AWS_REGION": _REGION,
            "AWS_ALLOW_HTTP": "true",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        self._spawn_weed(ports)
        self._wait_until("S3 listened", lambda: listening(ports["s3.port"]))
        self.filesystem = self._connect()
        self._wait_until("S3 stored an object", self._stores_objects)

    def _spawn_weed(self, ports: dict[str, int]) -> None:
        credentials = {
            "accessKey": self.env["AWS_ACCESS_KEY_ID"],
            "secretKey": self.env["AWS_SECRET_ACCESS_KEY"],
        }
        actions = ["Admin", "List", "Read", "Write"]
        identity = {"name": "davy", "credentials": [credentials], "actions": actions}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        (self.folder / "data").mkdir()
        options = ports | {
            "dir": self.folder / "data",
            "filer.localSocket": self.folder / "filer.sock",
            "ip": LOOPBACK,
            "ip.bind": LOOPBACK,
            "master.peers": "none",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 1024,
            "s3": "true",
            "s3.config": self.folder / "s3.json",
            "s3.localSocket": self.folder / "s3.sock",
            "s3.port.iceberg": 0,
            "volume.max": 64,
            "volume.minFreeSpace": "100MiB",
        }
        flags = [f"-{name}={value}" for name, value in options.items()]
        argv = [str(install.weed()), f"-logdir={self.folder}", "server", *flags]
        self._spawn("weed", argv, self.env)

    def _connect(self) -> fs.S3FileSystem:
        # Arrow's AWS library reads this once, and otherwise asks a metadata service for a region.
        os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
        return fs.S3FileSystem(
            endpoint_override=self.env["AWS_ENDPOINT_URL"],
            access_key=self.env["AWS_ACCESS_KEY_ID"],
            secret_key=self.env["AWS_SECRET_ACCESS_KEY"],
            region=_REGION,
            allow_bucket_creation=True,
        )

    def _stores_objects(self) -> bool:
        self.filesystem.create_dir(_BUCKET)
        # A new server can stall on its second write for some seconds. No test should wait for that.
        for name in (f"{_BUCKET}/probe/first", f"{_BUCKET}/probe/second"):
            with self.filesystem.open_output_stream(name) as probe:
                probe.write(b"probe")
        self.filesystem.delete_dir(f"{_BUCKET}/probe")
        return True
