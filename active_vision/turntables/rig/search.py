"""Finding the angle at which the table shows a given picture."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from active_vision.errors import RunError
from active_vision.geometry import shorter_turn
from active_vision.turntables.rig.axis import Axis
from active_vision.turntables.rig.comparison import (
    NEAR,
    Shot,
    distance,
    gap,
    progress,
    sure_gap,
    unexplained,
)
from active_vision.turntables.rig.scanner import Scanner

_SWEEP = 10.0  # degrees between looks when the table could be anywhere
_GUESSES = 24  # a gear offers a wrong one for each tooth
_ANCHORS = 6


def shows(scanner: Scanner, wanted: Shot) -> bool:
    """Whether the target of `wanted` shows its picture, to within about a degree."""
    here = scanner.look(wanted.target)
    if not scanner.differ(here, wanted, 1.5):
        return True
    if unexplained(here, wanted).max() > 4 * scanner.tolerance:
        return False
    onward = scanner.look(wanted.target + NEAR)
    return sure_gap(here, wanted) < scanner.tolerance + 0.3 * gap(here, onward)


def home_in(scanner: Scanner, wanted: Shot, axis: Axis, around: float, reach: float) -> float:
    """The target of `axis`, within about twice `reach` of `around`, most like `wanted`."""

    def look_at(target: float) -> tuple[float, Shot]:
        return axis.snap(target), scanner.look(axis.snap(target), axis)

    best = look_at(around)
    for step in reach / 2 ** np.arange(4):
        shots = [best, look_at(best[0] - step), look_at(best[0] + step)]
        best, runner_up, _ = sorted(shots, key=lambda shot: distance(shot[1], wanted))
    # Over so short a stretch the picture changes in proportion to the angle.
    share = np.clip(progress(wanted, best[1], runner_up[1]), -0.5, 0.5)
    return float(best[0] + share * (runner_up[0] - best[0]))


def find_offset(scanner: Scanner, earlier: Sequence[Shot]) -> float:
    """What to add to the table's present angles to get those of an interrupted scan.

    A tilt axis was put back at its start, so it is off by a few degrees at most. It is renamed.
    """
    anchors = _distinct(scanner, earlier)  # early captures, as faults spoil the late ones
    if tilt := scanner.tilt:  # at a limit there is no room to search
        anchors.sort(key=lambda a: -min(a.elevation - tilt.low, tilt.high - a.elevation, NEAR))
    ring = [shot for shot in earlier if shot.elevation == anchors[0].elevation]
    tried: list[float] = []
    for guess in _guess_offsets(scanner, ring, plain=len(_distinct(scanner, ring)) == 1):
        if all(abs(shorter_turn(guess - other)) > _SWEEP / 2 for other in tried):
            if (offset := _refine_offset(scanner, anchors, guess, earlier[-1])) is not None:
                return scanner.table.snap(offset)
            tried.append(guess)
            if len(tried) == _GUESSES:
                break
    raise RunError(
        "No angle of the table shows the pictures of the interrupted scan. The object, the camera "
        "or the light has changed. Put it back as it was, or start a new run."
    )


def count_true(scanner: Scanner, earlier: Sequence[Shot]) -> int:
    """How many captures still hold. A fault spoils all after it, so bisection finds the first."""

    def holds(count: int) -> bool:
        # A plain view is the same at a wrong angle, so those before it are asked too.
        for shot in _distinct(scanner, reversed(earlier[:count])):
            scanner.tilt_to(shot.elevation)
            if not shows(scanner, shot := scanner.nearby(shot)):
                return False
            if _flanks(scanner, shot):
                break
        return True

    # Most often only the last is at fault, as when the table jammed just short of it.
    last = scanner.revisit(scanner.nearby(earlier[-1]))
    good, bad = 1, len(earlier) + 1 - scanner.contrast(last, earlier[-1], 1.0)
    middle = bad - 1
    while middle > good:
        good, bad = (middle, bad) if holds(middle) else (good, middle)
        middle = (good + bad) // 2
    return good


def _guess_offsets(scanner: Scanner, earlier: Sequence[Shot], plain: bool) -> Iterator[float]:
    """First suppose that the table is where it was, then sweep for any picture that we know.

    The sweep goes backward, as a table that was stopped on its way has left the last one behind.
    """
    here = scanner.revisit(earlier[0].at(scanner.table.unwrap(0.0)))
    if not scanner.differ(here, earlier[-1], 2.0):
        yield earlier[-1].target
    lags = [*np.arange(-_SWEEP, 360, _SWEEP), *np.arange(360 + _SWEEP / 2, 720, _SWEEP)]
    sweep, best = (scanner.revisit(here.turned(-float(lag))) for lag in lags), (np.inf, 0.0)
    for previous, shot in pairwise(sweep):
        misses = [distance(shot, known) for known in earlier]
        known = earlier[int(np.argmin(misses))]
        close = min(misses) < 0.7 * distance(shot, previous)
        if close or (plain and not scanner.differ(shot, known)):
            yield known.target - shot.target
        best = min(best, (min(misses), known.target - shot.target))
    yield best[1]  # nothing comes close while the elevation is off


def _refine_offset(
    scanner: Scanner, anchors: Sequence[Shot], offset: float, last: Shot
) -> float | None:
    """Make a guess exact on the first anchor that is not in a plain sector. None if it is wrong."""
    table, tilt, homed = scanner.table, scanner.tilt, False
    for anchor in anchors:
        if homed and anchor is last:  # it may be the very one that a fault spoilt
            break
        wanted = scanner.nearby(anchor.turned(-offset))
        if scanner.differ(scanner.revisit(wanted), wanted):
            found = home_in(scanner, wanted, table, wanted.target, _SWEEP / 2)
            if tilt:
                scanner.look(found)
                elevation = home_in(scanner, wanted, tilt, wanted.elevation, NEAR / 2)
                scanner.tilt_to(tilt.snap(elevation))
                found = home_in(scanner, wanted, table, found, NEAR / 2)
            if not shows(scanner, wanted.at(found)):
                return None
            if tilt:
                tilt.rename(wanted.elevation - tilt.target)
            offset, wanted, homed = offset + wanted.target - found, wanted.at(found), True
        if flanks := _flanks(scanner, wanted):
            # A smooth object matches at a slightly wrong angle. Its flanks tell by how much.
            here = scanner.look(wanted.target)
            return offset + 2 * NEAR * (progress(here, *flanks) - progress(wanted, *flanks))
    return offset


def _distinct(scanner: Scanner, shots: Iterable[Shot]) -> list[Shot]:
    """The first few that differ from each other."""
    chosen: list[Shot] = []
    for shot in shots:
        if all(scanner.contrast(shot, other) for other in chosen):
            chosen.append(shot)
        if len(chosen) == _ANCHORS:
            break
    return chosen


def _flanks(scanner: Scanner, shot: Shot) -> list[Shot]:
    """The views to either side of `shot`, if both differ strongly from it."""
    flanks = [scanner.look(shot.target + way) for way in (-NEAR, NEAR)]
    return flanks if all(scanner.contrast(flank, shot, 4.0) for flank in flanks) else []
