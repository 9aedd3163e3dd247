"""Warns of an attestation policy that accepts more than its user may think."""

import warnings

from davy._native import policy_warning


class PolicyWarning(UserWarning):
    """The policy accepts evidence from any chip of a platform."""


def warn_of(policy: str | None) -> None:
    if policy is not None and (warning := policy_warning(policy)) is not None:
        warnings.warn(warning, PolicyWarning, stacklevel=1)
