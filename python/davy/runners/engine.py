"""The interface that each cluster engine implements, and the errors that it raises."""

from typing import Protocol


class Engine(Protocol):
    """Runs orders as cluster tasks. Constructing one does no work and cannot fail."""

    def start(self) -> None:
        """Connects to the cluster. Called once, before the first wave."""

    def run(self, orders: list[str]) -> list[str]:
        """Feeds each order to a host in a task of its own, and returns the hosts' output lines."""

    def close(self) -> None:
        """Cancels whatever is running. Called from another thread, at any moment."""


class WaveError(Exception):
    """This wave failed, and another may succeed. The message gives the cause and the remedy."""


class FatalError(Exception):
    """No wave can succeed. The message gives the cause and the remedy."""


def host_failure(status: int) -> WaveError:
    """Returns the error for a host that exited with `status` on a task's last attempt."""
    if status in (126, 127):  # The shell's statuses for "not executable" and "not found".
        return WaveError(
            "davy-host cannot be run on a cluster machine: install it there with davy-enclave "
            "beside it, and set davy.cluster_host (DAVY_CLUSTER_HOST) if its path differs"
        )
    return WaveError(
        f"davy-host exited with status {status} on a cluster machine: check that the machine has "
        "the memory for an enclave and can reach the store, and see the task's log"
    )
