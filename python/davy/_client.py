"""Opens and configures the Rust client from `Settings`."""

from collections.abc import Callable

from davy import _passphrase, _policy
from davy._native import Session
from davy.settings import PACKAGED_ENCLAVE, SettingError, Settings

Progress = Callable[[int, int, int], None]


def backup_reminder(session: Session, settings: Settings) -> str:
    """Return the reminder to back up the keys.

    If the session has just made the home, the reminder says so, in case another was meant.
    """
    keys = "made a new home in {}. Its keys" if session.key_admin.is_new() else "the keys in {}"
    return (
        f"Note: {keys.format(settings.home)} have no backup, and without them your tables cannot "
        "be opened. Run `davy key backup FILE`: one backup also recovers the tables that you seal "
        "later."
    )


def connect(
    settings: Settings, progress: Progress | None = None, passphrase: str | None = None
) -> Session:
    """Open and configure a session, which the caller must close."""
    # The enclave to expect is never a setting: a host that starts another must fail attestation.
    session = Session(
        home=settings.home,
        store=settings.store,
        host=settings.host,
        enclave=PACKAGED_ENCLAVE,
        passphrase=passphrase or _passphrase.obtain(settings.home),
    )
    try:
        configure(session, settings, progress)
    except BaseException:
        session.close()
        raise
    return session


def configure(session: Session, settings: Settings, progress: Progress | None = None) -> None:
    """Make the session's later jobs run as `settings` say."""
    _policy.warn_of(settings.policy)
    session.configure(settings.native, _runner_command(session, settings), progress)


def _runner_command(session: Session, settings: Settings) -> list[str] | None:
    if settings.runner == "local":
        return None
    from davy import runners

    host = [settings.cluster_host, "cluster", "--store", session.store]
    if settings.image is not None:
        host += ["--image", settings.image]
    try:
        return list(runners.command(settings.runner, host))
    except ValueError as error:
        raise SettingError(str(error)) from None
