"""What a runner needs of a cluster engine, and how an engine reports failure."""

from typing import Protocol


class Engine(Protocol):
    """Runs orders as cluster tasks. Constructing one does no work and cannot fail."""

    def start(self) -> None:
        """Connects. Called once, before the first wave."""

    def run(self, orders: list[str]) -> list[str]:
        """Feeds each order to the host in a task of its own, and returns the lines it wrote."""

    def close(self) -> None:
        """Cancels whatever is running. Called from another thread, at any moment."""


class WaveError(Exception):
    """This wave failed, and another may succeed. The message gives the cause and the remedy."""


class FatalError(Exception):
    """No wave can succeed. The message gives the cause and the remedy."""


def host_failure(status: int) -> WaveError:
    """The error for a host that exited with `status` on the last attempt at some task."""
    if status in (126, 127):  # The shell's own: not executable, not found.
        return WaveError(
            "davy-host cannot be run on a cluster machine: install it there with davy-enclave "
            "beside it, and set davy.cluster_host (DAVY_CLUSTER_HOST) if its path differs"
        )
    return WaveError(
        f"davy-host exited with status {status} on a cluster machine: check that the machine has "
        "the memory for an enclave and can reach the store, and see the task's log"
    )
