"""What holds for every policy, built in or not: the number of views, and the widest gap."""

import logging
import math
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

import numpy as np

from active_vision.errors import InputError
from active_vision.exploration.policies import Morph, Move, Policy
from active_vision.exploration.policies.base import SalientOnly, tour
from active_vision.exploration.scan import Scan
from active_vision.exploration.spacing import farthest_first
from active_vision.geometry import Pose


class Look(NamedTuple):
    """A pose that the explorer will ask for."""

    pose: Pose
    reason: str = ""
    purpose: Literal["capture", "probe", "verify"] = "capture"


def check_policy(policy: Policy, surface: bool, features: bool) -> None:
    if isinstance(policy, Morph) and (surface or features):
        what = "features" if features else "the sphere or a loose list of poses"
        raise InputError(f"morph moves pixels along rings and arcs. For {what}, use refine.")


def check_task(scan: Scan, policy: Policy, features: bool) -> None:
    """Refuse what this policy cannot do in this space, before anything moves."""
    views, space, threshold = scan.views, scan.space, scan.threshold
    check_policy(policy, space.surface, features)
    if views is not None:
        if isinstance(policy, SalientOnly):
            raise InputError(
                f"{policy.name} cannot spend a set number of views. Use refine or even."
            )
        if views > len(space):
            raise InputError(f"{views} views were asked for, but the source has {len(space)}.")
        rings = 1 if space.surface else len(space.rings)
        if views < (needed := max(rings, len(scan.rows_for_max_gap()))):
            task = f"gaps of {scan.max_gap:g} degrees at most" if scan.max_gap else f"{rings} rings"
            raise InputError(f"{views} views are too few for {task}. Give {needed} or more.")
    if threshold <= scan.noise:
        message = (
            f"The threshold {threshold:g} is below the sensor's noise, {scan.noise:.2g}, "
            f"so every view would look new. Give {2 * scan.noise:.2g} or more."
        )
        if not isinstance(policy, SalientOnly):
            raise InputError(message)
        logging.getLogger(__name__).warning(message)  # the paper's rules run as they are


def within_budget(scan: Scan, moves: Iterable[Move | float]) -> Iterator[Look]:
    """A policy's moves, for as long as they leave enough views to close the gaps."""
    budget, first_ring = scan.views or math.inf, scan.space[0].elevation
    reserving = scan.views and scan.max_gap
    reserved = {scan.space[row] for row in scan.rows_for_max_gap()} if reserving else set()
    for wish in moves:
        angle, elevation, reason = Move(*wish) if isinstance(wish, tuple) else Move(wish)
        pose = scan.space.checked((angle, first_ring if elevation is None else elevation))
        if len(scan.captures) >= budget:
            return
        if reserving and pose not in reserved:
            reserved = {scan.space[row] for row in scan.rows_for_max_gap(pose)}
            if len(scan.captures) + len(reserved) >= budget:
                return
        reserved.discard(pose)
        yield Look(pose, reason)


def first_capture(scan: Scan, near: Pose, reason: str) -> Iterator[Look]:
    """Try the poses round this one until one is reached. A policy may count on a capture."""
    while not scan.captures:
        yield Look(scan.nearest_reachable(near), reason)


def finishing_looks(scan: Scan) -> Iterator[Look]:
    """Close the gaps that the policy left too wide, and spend the views that it left over."""
    budget = scan.views or len(scan.space) + len(scan.captures)
    while (spare := budget - len(scan.captures)) > 0:
        rows, reason = scan.rows_for_max_gap()[:spare], "The gap here is wider than allowed."
        if scan.views and not len(rows):
            untried = np.flatnonzero(scan.untried)
            rows = untried[farthest_first(scan.space.poses[untried], scan.poses, spare)]
            reason = "A view was left over, and this is the farthest from the rest."
        if not len(rows):
            return
        yield from (Look(Pose.checked(move[:2]), reason) for move in tour(scan, rows, reason))
