"""Refuses the Spark and Hadoop settings that ask for protection, which Davy would not give."""

import re

from davy.settings import SettingError

_FAMILIES = ("spark.", "parquet.", "orc.", "fs.", "dfs.", "hadoop.", "mapreduce.")
# Shuffles and spills are always encrypted. An executor's variables are the program's own.
_ACCEPTED = ("spark.io.encryption.", "spark.executorenv.", "spark.yarn.appmasterenv.")
_OFF = ("", "false", "none", "simple")

_REMEDIES = {
    r"(parquet|orc)\..*(crypt|mask|key\.provider)": (
        "files are written in the clear, so keep secret rows in a table, with saveAsTable"
    ),
    r"(fs|dfs)\..*(crypt|\.cse\.|\.acl\.|ssl\.enabled|protection|\.https|\.http\.policy)": (
        "Davy seals whatever it stores, and passes no setting to the store, so set it there"
    ),
    r".*(crypt|\.ssl\.|\.sasl\.|\.protection)"
    r"|(authenticate|ssl\.|kerberos\.|redaction\.|acls\.|hadoop\.security\.auth)": (
        "Davy passes no setting to Spark or Hadoop, so set it in their own configuration"
    ),
}


def check(key: str, value: str) -> None:
    """Refuse such a setting. The message leaves the value out, since it may be a key."""
    lowered = key.lower()
    if not lowered.startswith(_FAMILIES) or lowered.startswith(_ACCEPTED) or value.lower() in _OFF:
        return
    name = lowered.removeprefix("spark.hadoop.").removeprefix("spark.")
    for pattern, remedy in _REMEDIES.items():
        if re.match(pattern, name):
            raise SettingError(f"the setting {key} is not supported; {remedy}")
