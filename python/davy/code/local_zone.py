"""Finds this program's local time zone, so that its functions see the same zone in enclaves."""

import io
import os
import time
from datetime import timedelta
from pathlib import Path
from typing import Any
from zoneinfo import TZPATH, ZoneInfo

from davy._unsupported import refuse

_CONSTANTS = ("timezone", "altzone", "daylight", "tzname")


def local_zone() -> tuple[bytes, dict[str, Any]] | None:
    """Return the zone's TZif file and the constants of `time`, or `None` for UTC."""
    name = os.environ.get("TZ", "/etc/localtime").removeprefix(":")
    folders = filter(None, [os.environ.get("TZDIR"), *TZPATH, "/"])
    for path in (Path(folder, name) for folder in folders):
        try:
            rules = path.read_bytes()
            fixed_offset = ZoneInfo.from_file(io.BytesIO(rules)).utcoffset(None)
        except (OSError, ValueError):
            continue
        if fixed_offset == timedelta():
            return None
        return rules, {constant: getattr(time, constant) for constant in _CONSTANTS}
    if time.timezone or time.daylight:
        refuse(f"a Python function under TZ={name}", "set TZ to a region, such as Europe/Paris")
    return None
