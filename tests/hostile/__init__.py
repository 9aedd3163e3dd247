"""A host and a store that misbehave on purpose, for tests: change one thing, assert the refusal.

    client <-lines-> kit <-lines-> davy-host <-frames-> kit <-frames-> davy-enclave

`Kit` takes the host's place and starts the real binaries behind it. It asks its `Adversary`, which
runs in the test's own process, what to pass on. `moves` has what a scheduler can try, and `wire`
the formats that the untrusted parts understand. `owner` is a dishonest party to a joint job.
"""

from tests.hostile.kit import Adversary, Kit

__all__ = ["Adversary", "Kit"]
