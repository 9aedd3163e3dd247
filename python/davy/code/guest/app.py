"""The exports of `world.wit`. Importing this is the last thing that happens in the build."""

import wit_world  # type: ignore[import-not-found]
from componentize_py_types import Err  # type: ignore[import-not-found]

from davy.code.guest import confinement, stdlib
from davy.code.guest.task import Task, describe

stdlib.import_all()
confinement.confine()


class WitWorld:
    """An exception must not leave an export, where it would be a trap with no message."""

    task: Task

    def start(self, payload: bytes, types: str, seed: bytes) -> None:
        try:
            confinement.begin(seed)
            WitWorld.task = Task(payload, types)
        except BaseException as error:
            raise Err(describe(error)) from None

    def call(self, batch: bytes) -> bytes:
        try:
            return self.task.call(batch)
        except BaseException as error:
            raise Err(describe(error)) from None

    def run(self, first: int, end: int) -> None:
        try:
            self.task.run(range(first, end), wit_world.pull, wit_world.push)
        except BaseException as error:
            raise Err(describe(error)) from None

    def notes(self) -> bytes:
        return self.task.notes
