"""The built-in policies, one to a file, and the way to those of users."""

import importlib
import runpy
import sys
import sysconfig
import traceback
from pathlib import Path

from active_vision.errors import ActiveVisionError, InputError, RunError
from active_vision.exploration.policies.base import Move, Policy
from active_vision.exploration.policies.compact import Compact
from active_vision.exploration.policies.doubling import Doubling
from active_vision.exploration.policies.even import Even
from active_vision.exploration.policies.every import Every
from active_vision.exploration.policies.morph import Morph
from active_vision.exploration.policies.random import Random
from active_vision.exploration.policies.refine import Refine

__all__ = [
    "Compact",
    "Doubling",
    "Even",
    "Every",
    "Morph",
    "Move",
    "Policy",
    "Random",
    "Refine",
    "make_policy",
]

_POLICIES: dict[str, type[Policy]] = {
    "refine": Refine,
    "morph": Morph,
    "doubling": Doubling,
    "every": Every,
    "even": Even,
    "random": Random,
}


def make_policy(policy: str | Policy, *, compact: bool = False) -> Policy:
    """A policy as it is, or from its name, from `mine.py:Class` or from `module:Class`."""
    if isinstance(policy, str) and ":" in policy:
        policy = _load(policy)
    elif isinstance(policy, type) and issubclass(policy, Policy):
        policy = policy()
    elif not isinstance(policy, Policy):
        if policy not in _POLICIES:
            raise InputError(
                f"There is no policy {policy!r}. Choose from {', '.join(_POLICIES)}, "
                "or name your own as mine.py:Class or module:Class."
            )
        policy = _POLICIES[policy]()
    if compact and type(policy) is not Refine:
        raise InputError(f"compact is an option of refine, not of {policy.name}.")
    return Compact(policy.predictor) if compact else policy


def _load(reference: str) -> Policy:
    """A file is run outside `sys.modules`, so that its classes reach workers with their code."""
    place, _, name = reference.rpartition(":")
    file = Path(place).expanduser().absolute() if place.endswith(".py") else None
    # As for a script, what lies beside the file, or in the current folder, can be imported.
    if (folder := str(file.parent if file else Path.cwd())) not in sys.path:
        sys.path.append(folder)
    try:
        names = runpy.run_path(str(file)) if file else vars(importlib.import_module(place))
        found = names.get(name)
        policy = found() if callable(found) else found
    except Exception as error:
        raise InputError(f"Cannot load the policy {reference}. {explain_fault(error)}") from error
    if not isinstance(policy, Policy):
        fault = "is not a subclass of active_vision.Policy" if name in names else "is not defined"
        raise InputError(f"In {place}, {name!r} {fault}. Give the name of your policy's class.")
    return policy


def explain_fault(error: Exception) -> ActiveVisionError:
    """An error in one line. If it passed through the user's own code, it names that line."""
    message = f"{type(error).__name__}: {error}"
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        sent = frame.filename == "<dynamic-code>"  # as cloudpickle marks what a worker was sent
        if sent or is_users_file(frame.filename):
            file = "your code" if sent else frame.filename
            return InputError(f"{message} (in {frame.name}, at line {frame.lineno} of {file})")
    return RunError(message)


def is_users_file(file: str) -> bool:
    """Whether this is Python code that is neither ours nor installed."""
    path, ours, standard = Path(file), Path(__file__).parents[2], sysconfig.get_path("stdlib")
    installed = path.is_relative_to(standard) or {"site-packages", "dist-packages"} & {*path.parts}
    return path.suffix == ".py" and not (installed or path.is_relative_to(ours))
