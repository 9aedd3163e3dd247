"""Writes plain files into a folder, where they appear only once all are complete."""

import os
import shutil
import uuid
from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa

from davy._native import QueryError
from davy.sql import _partitions
from davy.sql._formats import Format


def split(table: pa.Table, keys: list[str]) -> dict[str, pa.Table]:
    """The rows for each partition's folder. The table's last columns hold the text of `keys`."""
    if not keys:
        return {"": table}
    kept = table.num_columns - len(keys)
    rows: dict[str, list[int]] = {}
    values = zip(*(column.to_pylist() for column in table.columns[kept:]), strict=True)
    for row, key in enumerate(values):
        rows.setdefault("/".join(map(_partitions.folder_name, keys, key)), []).append(row)
    data = table.select(range(kept))
    return {folder: data.take(places) for folder, places in rows.items()}


def write(target: Path, parts: Mapping[str, pa.Table], format_: Format, replace: bool) -> None:
    """Add a file to `target` for each part, or have those files replace all that is there."""
    job = uuid.uuid4()
    name = f"part-00000-{job}{format_.suffix}"
    draft, old = (target.parent / f".davy-{job}-{role}" for role in ("draft", "old"))
    try:
        draft.mkdir(parents=True)
        for folder, table in parts.items():
            (draft / folder).mkdir(parents=True, exist_ok=True)
            format_.write(table, str(draft / folder / name))
        (draft / "_SUCCESS").touch()
        if not target.exists():
            draft.rename(target)
        elif replace:
            target.rename(old)
            draft.rename(target)
            _remove(old)
        else:
            for file in [*(Path(folder, name) for folder in parts), Path("_SUCCESS")]:
                (target / file).parent.mkdir(parents=True, exist_ok=True)
                os.replace(draft / file, target / file)
    except (OSError, pa.ArrowException) as error:
        raise QueryError(f"cannot write {target}: {error}") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()
