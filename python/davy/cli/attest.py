"""`davy attest`."""

import json
import re
from datetime import datetime, timezone

import click

from davy import _policy
from davy._native import escape_controls, inspect_evidence
from davy.cli import options


@click.group("attest")
@options.location
def command() -> None:
    """Check the evidence of SGX, TDX and SEV-SNP enclaves."""


@command.command()
@click.argument("folder", metavar="DIR")
@click.option("--at", metavar="TIME", help="As 2025-06-21T00:00:00Z, or in seconds. [default: now]")
@click.option("--policy", metavar="FILE", help="Also require what FILE requires.")
@click.option("--fetch", is_flag=True, help="Fetch the collateral from the vendor, or its cache.")
@click.option("--format", "style", type=click.Choice(["table", "json"]), default="table")
@options.location
def inspect(folder: str, at: str | None, policy: str | None, fetch: bool, style: str) -> None:
    """Verify the evidence in DIR and print its claims.

    \b
    SGX or TDX:  quote.bin and collateral.json
    SEV-SNP:     report.bin, vcek.der or vlek.der, ask.pem or asvk.pem, ark.pem,
                 and crl.der if there is one

    Without a policy, any patch level and measurement passes. A debug enclave never does.
    """
    time = None if at is None else _seconds(at)
    home = options.settings().home if fetch else None
    claims = json.loads(inspect_evidence(folder, at=time, policy=policy, fetch_into=home))
    if style == "json":
        click.echo(json.dumps(claims, indent=2))
    else:
        width = max(map(len, claims))
        for name, value in claims.items():
            text = value if isinstance(value, str) else json.dumps(value)
            click.echo(f"{name:{width}}  {escape_controls(text)}")
    _policy.warn_of(policy)
    if claims.get("rtmr2") == "00" * 48:
        click.echo(
            "Note: rtmr2 is zero, so no initramfs was measured. No policy takes that.", err=True
        )
    if policy is None and claims["tcb_status"] != "UpToDate":
        click.echo("Note: the patch level was not judged. A policy may refuse it.", err=True)


def _seconds(text: str) -> int:
    """Parse `--at` as seconds since 1970. A time with no zone is in UTC."""
    if re.fullmatch(r"[0-9]{1,12}", text):
        return int(text)
    try:
        time = datetime.fromisoformat(re.sub("[Zz]$", "+00:00", text))
    except ValueError:
        raise click.UsageError("--at must be a time such as 2025-06-21T00:00:00Z.") from None
    return int(time.replace(tzinfo=time.tzinfo or timezone.utc).timestamp())
