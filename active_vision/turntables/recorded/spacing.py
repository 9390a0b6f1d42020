"""The angles of photographs that come with none, checked against what the pictures show."""

from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np

from active_vision.errors import InputError
from active_vision.geometry.pose import Vector
from active_vision.imaging.joins import (
    JUMP,
    LONG_STEP,
    is_repeat,
    long_steps,
    obstructed,
    step_ratio,
)
from active_vision.imaging.pictures import Image
from active_vision.turntables.recorded.pictures import some

type Reader = Callable[[Path], Image]  # gives a picture's thumbnail

_FEWEST = 10  # pictures; any fewer are too far apart to show whether they join
_OVERRUN = 4  # pictures that may be taken after the turn is complete
_OVERRULE = "If they are one even turn after all, give --arc 360."


def even_angles(
    paths: list[Path], read: Reader, stride: int, arc: float | None
) -> tuple[list[Path], Vector, list[str]]:
    """The pictures of one turn, their angles, and notes. Every `stride`-th one is looked at."""
    count, notes = len(paths), []
    if arc is not None and arc % 360:
        angles = np.linspace(0, arc, count)
    else:
        if repeats := _repeats(paths, read, _OVERRUN if arc is None and count > _FEWEST else 1):
            names = some([path.name for path in paths[-repeats:]])
            notes.append(f"The turn is complete before {names}: left out, as seen already.")
        angles = np.linspace(0, arc or 360, count - repeats, endpoint=False)
    angles = np.extract(angles < 360 - angles[1] / 2, angles)
    if len(angles) < 2:
        raise InputError(f"--arc {arc:g} leaves one picture in a turn. Give a smaller arc.")
    paths, hidden = paths[: len(angles)], np.zeros(len(angles), bool)
    if arc is None and len(paths) >= _FEWEST:
        if stride == 1 and len(paths) > 2 * _FEWEST:
            hidden = obstructed([read(path) for path in paths])
        if hidden.any():
            names = some([paths[index].name for index in np.flatnonzero(hidden)], 8)
            notes.append(f"Something comes into the picture in {names}: left out.")
        _refuse_breaks(paths, read, stride, {paths[index] for index in np.flatnonzero(hidden)})
    if arc is None:
        notes.insert(0, _assumption(paths, read))
    return [paths[index] for index in np.flatnonzero(~hidden)], angles[~hidden], notes


def _repeats(paths: list[Path], read: Reader, most: int) -> int:
    """How many of the last pictures are the first ones again."""
    lengths = range(1, min(most, len(paths) - 2) + 1)
    return next((n for n in lengths if _recurs(paths, read, len(paths) - n, range(n))), 0)


def _recurs(paths: list[Path], read: Reader, lag: int, places: range) -> bool:
    trios = [trio for i in places for trio in ((i, i + lag, i + 1), (i + lag, i, i + lag - 1))]
    return all(is_repeat(*(read(paths[index]) for index in trio)) for trio in trios)


def _assumption(paths: list[Path], read: Reader) -> str:
    count = len(paths)
    taken = (
        f"The {count} pictures ({some([path.name for path in paths], 3)}) are taken as one whole "
        f"turn, in even steps of {360 / count:.3g} degrees."
    )
    for turns, word in ((5, "five"), (4, "four"), (3, "three"), (2, "two")):
        lag = count // turns
        if count % turns == 0 and lag > 3 and _recurs(paths, read, lag, range(0, lag, lag // 3)):
            return (
                f"{taken} But they repeat from {paths[lag].name}: they are {word} turns, or the "
                f"object looks the same from {word} sides. "
                f"For {word} turns, give --arc {360 * turns}."
            )
    return f"{taken} If they are not, give --arc or a views.csv."


def _refuse_breaks(paths: list[Path], read: Reader, stride: int, hidden: set[Path]) -> None:
    def closing(ring: list[Path]) -> float:
        ends = [read(path) for path in (*ring[-3:], *ring[:3])]
        return step_ratio(ends[:3], ends[3:]) if len(ring) > 3 else np.inf

    steps = long_steps([read(path) for path in paths[::stride]])
    if stride > 1:  # look closer wherever a stride is long
        starts, steps = [coarse * stride - 1 for coarse in steps], {}
        for start in starts:
            close = long_steps([read(path) for path in paths[start : start + stride + 3]])
            steps |= {start + step: ratio for step, ratio in close.items()}
    steps = {i: ratio for i, ratio in steps.items() if not hidden & {*paths[i : i + 2]}}
    jumps = [f"from {paths[i].name} to {paths[i + 1].name}" for i in steps if steps[i] > JUMP]
    if not jumps and (closing(paths) <= LONG_STEP or hidden & {paths[-1], paths[0]}):
        return
    rings = [paths[a + 1 : b + 1] for a, b in pairwise([-1, *steps, len(paths) - 1])]
    if len(rings) > 1 and all(closing(ring) <= LONG_STEP for ring in rings):
        raise InputError(
            f"The pictures in {paths[0].parent} are {len(rings)} rings, as from several heights, "
            f"which end at {some([ring[-1].name for ring in rings], 8)}. Give each picture's angle "
            f"and elevation in a views.csv beside them, or keep one ring. {_OVERRULE}"
        )
    if jumps:
        raise InputError(
            f"The pictures in {paths[0].parent} jump {some(jumps, 8)}, so the angles are unknown. "
            f"Restore what is missing, or give each picture's angle in a views.csv. {_OVERRULE}"
        )
    raise InputError(
        f"{paths[-1]} does not lead back to {paths[0].name}, so the pictures are not one whole "
        "turn. Give --arc, the degrees from the first to the last (180 for half a turn), or each "
        f"picture's angle in a views.csv. {_OVERRULE}"
    )
