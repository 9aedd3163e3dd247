"""The protocol between the client and a runner.

The client sends a wave: one order a line, then an empty line. The runner answers with one state
line for each order, in any order, then an empty line. In place of the states it may answer
`error CAUSE`, after which another wave may succeed, or `fatal CAUSE`, after which none will.
The end of input or SIGTERM ends the session at once, in the middle of a wave too.

A wave whose only line is `ask REQUEST` queries exposed columns: see `exposed_queries`.
"""

import re
import signal
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import TextIO

from davy.runners import exposed_queries
from davy.runners.engine import Engine, FatalError, WaveError

_START_SECONDS = 120
_MAX_CAUSE = 500

# Engines put an order in a SQL string or a text file without quoting it, so it must match this.
_ORDER = re.compile(r"[A-Za-z0-9 -]{1,200}")
_STATE = re.compile(r"[ -~]{1,8192}")


def serve(engine: Engine, orders: TextIO, states: TextIO) -> None:
    """Answers waves until the client goes away, then closes the engine."""
    waves: SimpleQueue[list[str]] = SimpleQueue()
    # Unlike an Event, a SimpleQueue is safe to use from a signal handler.
    stop: SimpleQueue[None] = SimpleQueue()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.put(None))
    Thread(target=_read_waves, args=(orders, waves, stop), daemon=True).start()
    Thread(target=_answer_waves, args=(engine, waves, states), daemon=True).start()
    stop.get()
    engine.close()


def _read_waves(orders: TextIO, waves: SimpleQueue[list[str]], stop: SimpleQueue[None]) -> None:
    wave: list[str] = []
    with suppress(OSError):
        for line in orders:
            if line == "\n":
                waves.put(wave)
                wave = []
            else:
                wave.append(line.removesuffix("\n"))
    stop.put(None)


def _answer_waves(engine: Engine, waves: SimpleQueue[list[str]], states: TextIO) -> None:
    # The engine starts while the client is still planning its first job.
    fatal = _start(engine)
    while True:
        wave = waves.get()
        try:
            if fatal:
                lines = [fatal]
            elif wave and wave[0].startswith(exposed_queries.PREFIX):
                exposed_queries.answer(engine, wave[0], states.buffer)
                lines = []
            else:
                lines = _run(engine, wave)
        except FatalError as error:
            fatal = _failure("fatal", error)
            lines = [fatal]
        except Exception as error:
            lines = [_failure("error", error)]
        states.write("\n".join([*lines, "\n"]))
        states.flush()


def _start(engine: Engine) -> str | None:
    """Starts the engine, with a timeout. Returns the `fatal` line on failure, or else `None`."""
    outcome: SimpleQueue[str | None] = SimpleQueue()

    def start() -> None:
        try:
            engine.start()
            outcome.put(None)
        except Exception as error:
            outcome.put(_failure("fatal", error))

    Thread(target=start, daemon=True).start()
    try:
        return outcome.get(timeout=_START_SECONDS)
    except Empty:
        return (
            f"fatal the cluster did not answer within {_START_SECONDS} seconds: "
            "check its address, and that it is running"
        )


def _run(engine: Engine, wave: list[str]) -> list[str]:
    if not all(map(_ORDER.fullmatch, wave)):
        raise WaveError("the runner was given a malformed order: reinstall Davy")
    lines = engine.run(wave) if wave else []
    if len(lines) != len(wave) or not all(map(_STATE.fullmatch, lines)):
        raise WaveError(
            f"the cluster did not return one state for each of {len(wave)} tasks: check that "
            "davy.cluster_host names a davy-host of this version of Davy"
        )
    return lines


def _failure(kind: str, error: Exception) -> str:
    cause = str(error)
    if not isinstance(error, WaveError | FatalError):
        cause = f"the runner failed, see the cluster's logs ({type(error).__name__}: {cause})"
    # Keep only printable text: a cause may quote the cluster, and may reach a terminal.
    return f"{kind} {re.sub(r'[^!-~]+', ' ', cause).strip()[:_MAX_CAUSE]}"
