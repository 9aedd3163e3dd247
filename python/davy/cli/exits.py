"""Turns every way in which a command can end into an exit status and at most one message."""

import os
import signal
import sys
import warnings
from collections.abc import Callable
from types import FrameType

import click

from davy._native import PlanWarning, ReuseWarning, TableWarning, escape_controls
from davy._policy import PolicyWarning
from davy.errors import AttestationError, DavyError, IntegrityError
from davy.settings import SettingError

FAILED = 1
WRONG_USAGE = 2
REFUSED = 3
_SIGNALLED = 128


def status_of(command: Callable[[], object]) -> int:
    """Run `command`, and return its exit status.

    A signal unwinds the command as an error would, so its enclaves are stopped first.
    """
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # `nohup` has asked for a hang-up to be ignored.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop)
    try:
        command()
    except _Stopped as stopped:
        return _SIGNALLED + stopped.number
    except (click.Abort, KeyboardInterrupt):
        return _SIGNALLED + signal.SIGINT
    except click.UsageError as error:
        error.show()
        return WRONG_USAGE
    except SystemExit:
        raise
    except BaseException as error:  # A panic in Rust is not an `Exception`.
        status, message = _explain(error)
        _discard_output()
        click.echo(f"Error: {escape_controls(message)}", err=True)
        return status
    return 0


def show_warnings_plainly() -> None:
    """Print each warning as one line, and keep Python's `-W error` from raising Davy's."""
    warnings.simplefilter("always", ReuseWarning)
    warnings.simplefilter("always", PlanWarning)
    warnings.simplefilter("always", TableWarning)
    warnings.simplefilter("default", PolicyWarning)
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {escape_controls(str(message))}\n"


class _Stopped(BaseException):
    def __init__(self, number: int) -> None:
        self.number = number


def _stop(number: int, _frame: FrameType | None) -> None:
    raise _Stopped(number)


def _explain(error: BaseException) -> tuple[int, str]:
    match error:
        case IntegrityError() | AttestationError():
            return REFUSED, str(error)
        case SettingError():
            return WRONG_USAGE, str(error)
        case DavyError() | click.ClickException():
            return FAILED, str(error)
        case OSError(filename=str(name)):
            return FAILED, f"{name}: {error.strerror}"
        case OSError():
            return FAILED, error.strerror or str(error)
        case UnicodeError():
            return FAILED, "some input is not UTF-8 text; convert it and try again"
    return FAILED, (
        f"internal error: {type(error).__name__}: {error}. "
        "This is a bug in Davy. Please report it, with the query or command that met it"
    )


def _discard_output() -> None:
    """Drop unwritten output. If writing it is what failed, Python would fail again at exit."""
    if sys.stdout is not None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
