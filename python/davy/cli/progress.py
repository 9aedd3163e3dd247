"""Shows a progress bar for each stage of a job that takes more than a moment."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from davy._client import Progress

_PATIENCE_SECONDS = 0.3
_REDRAW_SECONDS = 0.1


@contextmanager
def stage_bars() -> Iterator[Progress | None]:
    """Yield the callback that updates the bars, or None if standard error is not a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    bars = _Bars()
    painter = threading.Thread(target=bars.paint, daemon=True)
    painter.start()
    try:
        yield bars.update
    finally:
        bars.done.set()
        painter.join()


class _Bars:
    """Each stage's progress. Only `paint` writes, so a slow terminal never holds up a job."""

    def __init__(self) -> None:
        self.done = threading.Event()
        self._stages: dict[int, tuple[int, int]] = {}

    def update(self, stage: int, finished: int, tasks: int) -> None:
        self._stages[stage] = (finished, tasks)

    def paint(self) -> None:
        if self.done.wait(_PATIENCE_SECONDS):
            return
        from rich import console, progress

        display = progress.Progress(
            progress.TextColumn("{task.description}"),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            console=console.Console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        bars: dict[int, progress.TaskID] = {}
        with display:
            while not self.done.is_set():
                for stage, (finished, tasks) in self._stages.copy().items():
                    if stage not in bars:
                        bars[stage] = display.add_task(f"Stage {stage}", total=tasks)
                    display.update(bars[stage], completed=finished, total=tasks)
                display.refresh()
                self.done.wait(_REDRAW_SECONDS)
