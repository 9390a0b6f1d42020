"""The built-in policies, one to a file."""

from active_vision.errors import InputError
from active_vision.exploration.policies.base import Move, Policy
from active_vision.exploration.policies.compact import Compact
from active_vision.exploration.policies.doubling import Doubling
from active_vision.exploration.policies.even import Even
from active_vision.exploration.policies.every import Every
from active_vision.exploration.policies.refine import Refine

__all__ = ["Compact", "Doubling", "Even", "Every", "Move", "Policy", "Refine", "make_policy"]

_POLICIES: dict[str, type[Policy]] = {
    "refine": Refine,
    "doubling": Doubling,
    "every": Every,
    "even": Even,
}


def make_policy(policy: str | Policy, *, compact: bool = False) -> Policy:
    if not isinstance(policy, Policy):
        if policy not in _POLICIES:
            raise InputError(f"There is no policy {policy!r}. Choose from {', '.join(_POLICIES)}.")
        policy = _POLICIES[policy]()
    if compact and type(policy) is not Refine:
        raise InputError(f"compact is an option of refine, not of {policy.name}.")
    return Compact(policy.predictor) if compact else policy
