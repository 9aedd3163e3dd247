"""Gets a passphrase from the environment or the terminal. It is never a setting or an argument."""

import getpass
import os
import sys

from davy._native import KeyAdmin


def obtain(path: str) -> str | None:
    """Return the passphrase for a home or a backup, or None if it has none or none can be read."""
    if not KeyAdmin.is_protected(path):
        return None
    if (given := os.environ.get("DAVY_PASSPHRASE")) is not None:
        return given
    at_terminal = sys.stdin is not None and sys.stdin.isatty()
    return getpass.getpass(f"Passphrase for {path}: ") if at_terminal else None
