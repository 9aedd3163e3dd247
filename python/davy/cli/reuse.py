"""`davy reuse`: lists and clears kept results, and runs a result service."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from davy._native import TimeZone, owner_of, parse_size, simulated_measurement
from davy.cli import options
from davy.cli.output import check_paths
from davy.images import POLICY_FILE
from davy.reuse.service import PACKAGED_SERVICE, measured_words, start

_DEFAULT_QUOTA = "256M"


def application(purpose: str) -> Callable[[Any], Any]:
    """Return the option `--application`, which parses to the arguments of the service's enclave."""
    return click.option(
        "--application",
        "applications",
        metavar="KEY[=QUOTA]",
        multiple=True,
        callback=lambda _context, _option, given: _measured(given),
        help=f"Admit the home with this public key, with a quota [default: {_DEFAULT_QUOTA}]. "
        f"Repeatable. {purpose}",
    )


@click.group("reuse")
@options.location
def command() -> None:
    """Inspect and clear kept results, or run a result service."""


@command.command("list")
@click.option("--format", "format_", type=click.Choice(["table", "json"]), default="table")
@options.time_zone
@options.location
def list_(format_: str) -> None:
    """List the results that this home keeps, from the most recently used on."""
    with options.session() as session:
        kept, zone = session.key_admin.kept(), session.time_zone
    if format_ == "json":
        rows = [
            {"kind": kind, "tables": tables, "bytes": size, "used": _time(used, zone)}
            for kind, tables, size, used in kept
        ]
        click.echo(json.dumps(rows))
        return
    for kind, tables, size, used in kept:
        click.echo(f"{_time(used, zone)}  {kind:6}  {size:>11,}  {', '.join(tables)}".rstrip())
    click.echo(f"Entries: {len(kept)}. Bytes: {sum(entry[2] for entry in kept):,}.", err=True)


@command.command()
@click.argument("table", required=False)
@options.location
def clear(table: str | None) -> None:
    """Remove the results derived from TABLE, or all results, from the store and from services."""
    with options.session() as session:
        removed = session.key_admin.clear_kept(table)
    click.echo(f"Entries removed: {removed}.", err=True)


@command.command()
@application("An --image has its own.")
@click.option("--listen", metavar="HOST:PORT", default="127.0.0.1:7420", show_default=True)
@click.option(
    "--image",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Run the enclave from an image that was built with --application.",
)
@click.option(
    "--folder",
    type=click.Path(exists=True, file_okay=False, writable=True),
    help="Keep the sealed results under this folder. [default: the temporary folder]",
)
@click.option(
    "--write-policy",
    metavar="FILE",
    help="Write a policy for this service to FILE. [default: standard output]",
)
@options.location
def serve(
    applications: list[str],
    listen: str,
    image: Path | None,
    folder: str | None,
    write_policy: str | None,
) -> None:
    """Run a result service until it is interrupted. Its results end with it."""
    if bool(applications) == bool(image):
        raise click.UsageError("Give either --application or --image.")
    check_paths([write_policy])
    host, _, port = listen.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise click.UsageError("--listen must be an address such as 127.0.0.1:7420.")
    if image is None:
        launch = [PACKAGED_SERVICE, "1", *applications]
        measurement = simulated_measurement(PACKAGED_SERVICE, applications)
        accepted = f'[simulated]\nmeasurements = ["{measurement}"]\n'
    else:
        launch, accepted = [str(image.absolute() / "launch")], (image / POLICY_FILE).read_text()

    with (
        tempfile.TemporaryDirectory(prefix="davy-results-", dir=folder) as packs,
        start(host.strip("[]"), int(port), packs, launch) as service,
    ):
        address = f"{host}:{service.port}"
        policy = f'service = "{address}"\nwriters = []\n\n{accepted}'
        if write_policy is None:
            click.echo(policy, nl=False)
        else:
            options.settings().places().write_file(write_policy, policy.encode())
        click.echo(f"Serving at {address}.", err=True)
        service.wait()


def _measured(applications: tuple[str, ...]) -> list[str]:
    quotas = {}
    for each in applications:
        key, has_quota, quota = each.partition("=")
        size = parse_size(quota if has_quota else _DEFAULT_QUOTA)
        if size is None:
            raise click.UsageError(f"A quota is a size such as 512M, not '{quota}'.")
        quotas[owner_of(key)] = size
    if len(quotas) < len(applications):
        raise click.UsageError("An --application is named twice.")
    return measured_words(quotas)


def _time(seconds: float, zone: TimeZone) -> str:
    import pyarrow as pa

    instant = pa.array([int(seconds)], pa.timestamp("s", "UTC"))
    return str(zone.to_clocks(instant)[0].as_py())
