"""The poses that an exploration may choose from."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Self, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from active_vision.errors import InputError
from active_vision.geometry.pose import HAIR, Pose, Poses, Vector, distance

MAX_POSES = 200_000
SPHERE_STEP = 4.0  # degrees: 1,800 poses from 0 to 75, a fifth of the usual gap between captures
_MOST_RINGS = 8  # a list with more elevations than this is a surface


class ViewSpace:
    """A ring, an arc, several rings, a band of the sphere, or any list of poses.

    Poses that form a few rings with the same angles are explored ring by ring. Any others are
    explored as a surface.

    Args:
        poses: Pairs of angle and elevation, in degrees. Exploring begins at the first, or at the
            end of an arc.
        surface: Overrules that choice.
        whole_turn: Whether the last angle of a ring is a neighbour of the first. By default it
            is, unless one gap is over 20 degrees and more than twice as wide as any other.

    Attributes:
        poses: Each pose once, as rows. Ring by ring, the angles rise from the first and are not
            wrapped, so they may pass 360.
        rings: The rows of each ring. A surface is cut into bands of elevation, to the same end:
            to be passed through in order.
    """

    def __init__(
        self,
        poses: Iterable[Sequence[float]] | Poses,
        *,
        surface: bool | None = None,
        whole_turn: bool | None = None,
    ) -> None:
        given = np.array([*map(Pose.checked, islice(poses, MAX_POSES + 1))])
        if not 0 < len(given) <= MAX_POSES:
            raise InputError(f"Give a list of 1 to {MAX_POSES:,} poses.")
        listed = np.array([*dict.fromkeys(zip(*map(_first_alike, given.T), strict=True))])
        angles, elevations = listed.T
        levels = list(dict.fromkeys(elevations.tolist()))
        stops = np.unique(angles)
        is_grid = len(listed) == len(levels) * len(stops)
        if surface is None:
            surface = not is_grid or len(levels) > min(_MOST_RINGS, len(stops))
        gaps = np.diff(stops, append=stops[0] + 360)
        if whole_turn is None:
            *others, widest = np.sort(gaps)
            whole_turn = surface or bool(widest <= max(min(2 * max(others or [0]), 180), 20) + HAIR)
        self.surface, self.whole_turn = surface, whole_turn

        start = angles[0] if whole_turn else stops[(gaps.argmax() + 1) % len(stops)]
        turned = np.where(angles < start, angles + 360, angles)
        if is_grid:
            ranks = {level: rank for rank, level in enumerate(levels)}
            bands = np.array([ranks[elevation] for elevation in elevations.tolist()])
        else:  # about as high as the poses are far apart, from the first pose's band on
            height = math.sqrt(360 * np.ptp(elevations) / len(listed)) or 1
            bands = np.rint((elevations - elevations[0]) / height)
            bands = np.where(bands < 0, bands.max() - bands, bands)
        order = np.lexsort([turned, bands])
        self.poses: Poses = np.column_stack([turned, elevations])[order]
        self.elevations = tuple(dict.fromkeys(self.poses[:, 1].tolist()))
        self.rings = np.split(np.arange(len(order)), np.flatnonzero(np.diff(bands[order])) + 1)
        self._listed = [Pose(*pose) for pose in listed[order].tolist()]
        self._rows: dict[object, int] = {pose: row for row, pose in enumerate(self._listed)}

    @classmethod
    def ring(
        cls, step: float = 1.0, elevation: float | Sequence[float] = 0.0, start: float = 0.0
    ) -> Self:
        """A whole turn in steps of `step` degrees, at one elevation or at several."""
        return cls.grid(start + _multiples(step, 360 - HAIR), elevation)

    @classmethod
    def arc(
        cls, first: float, last: float, step: float = 1.0, elevation: float | Sequence[float] = 0.0
    ) -> Self:
        """The part of a turn from the angle `first` forward to `last`, with both ends."""
        if not 0 < abs(last - first) < 360:
            raise InputError(f"An arc from {first:g} to {last:g} is no part of a turn. Use ring.")
        angles = first + _multiples(step, (last - first) % 360 - HAIR)
        return cls.grid(np.append(angles, last), elevation, whole_turn=False)

    @classmethod
    def sphere(
        cls, low: float = 0.0, high: float = 75.0, step: float = SPHERE_STEP, start: float = 0.0
    ) -> Self:
        """All round, from the elevation `low` to `high`, in steps of `step` degrees at most."""
        if not -90 <= low < high <= 90:
            raise InputError(
                f"The sphere is given from {low:g} to {high:g}; give a lower elevation and then "
                "a higher one, within 90 degrees of level."
            )
        elevations = np.linspace(low, high, len(_multiples(step, high - low - HAIR)) + 1)
        return cls.grid(start + _multiples(step, 360 - HAIR), elevations.round(6), surface=True)

    @classmethod
    def grid(
        cls,
        angles: ArrayLike,
        elevations: ArrayLike,
        surface: bool = False,
        whole_turn: bool = True,
    ) -> Self:
        """Each of these angles at each of these elevations."""
        angles, elevations = np.ravel(angles), np.ravel(elevations)
        if not len(elevations) or len(set(elevations)) < len(elevations):
            raise InputError("Give one or more elevations, each once.")
        _check_count(len(angles) * len(elevations))
        poses = np.stack(np.meshgrid(angles, elevations), axis=-1).reshape(-1, 2)
        return cls(poses.tolist(), surface=surface, whole_turn=whole_turn)

    @property
    def stops(self) -> Vector:
        """The angles of the first ring."""
        return self.poses[: len(self.rings[0]), 0]

    def starting_at(self, angle: float) -> Self:
        """The same poses, from the angle nearest to this one. An arc still starts at its end."""
        first = self.nearest(Pose.checked((angle, self[0].elevation)))
        return type(self)([self[first], *self], surface=self.surface, whole_turn=self.whole_turn)

    def with_rings(self, elevations: Iterable[float]) -> Self:
        """These rings, and others like them at each new elevation. A surface stays as it is."""
        if self.surface or not (new := [e for e in elevations if e not in self.elevations]):
            return self
        return self.grid(self.stops, [*self.elevations, *new], whole_turn=self.whole_turn)

    def checked(self, pose: tuple[float, float]) -> Pose:
        """`Pose.checked`, which a pose on offer can be spared."""
        row = self._rows.get(pose) if isinstance(pose[0], float) else None
        return Pose.checked(pose) if row is None else self._listed[row]

    def row(self, pose: Pose) -> int | None:
        """The row of this very pose, if it is on offer."""
        return self._rows.get(pose)

    def nearest(self, pose: Pose) -> int:
        row = self._rows.get(pose)
        return int(distance(self.poses, pose).argmin()) if row is None else row

    def __len__(self) -> int:
        return len(self.poses)

    def __getitem__(self, row: SupportsIndex) -> Pose:
        return self._listed[row]

    def __iter__(self) -> Iterator[Pose]:
        return iter(self._listed)

    def __repr__(self) -> str:
        heights = ", ".join(f"{elevation:g}" for elevation in self.elevations)
        if self.surface:
            heights = f"{min(self.elevations):.4g} to {max(self.elevations):.4g}"
        shape = "a surface" if self.surface else "rings" if self.whole_turn else "arcs"
        return f"<ViewSpace of {len(self)} poses on {shape} at elevation {heights}>"


def _first_alike(degrees: Vector) -> list[float]:
    """Each value, or an earlier one that differs only by rounding, as poses from a matrix do."""
    _, first, alike = np.unique(np.rint(degrees / HAIR), return_index=True, return_inverse=True)
    return [*degrees[first[alike]].tolist()]


def _multiples(step: float, below: float) -> Vector:
    if not 0 < step < math.inf:
        raise InputError(f"The step is {step}; give degrees above 0.")
    _check_count(below / step)
    return step * np.arange(math.ceil(below / step), dtype=float)


def _check_count(count: float) -> None:
    if count > MAX_POSES:
        raise InputError(
            f"That makes {count:,.0f} poses, and the limit is {MAX_POSES:,}. Give a coarser step."
        )
