"""Finding the angle at which the table shows a given picture."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from active_vision.errors import RunError
from active_vision.geometry import shorter_turn
from active_vision.turntables.rig.comparison import (
    Thumbnail,
    distance,
    gap,
    progress,
    sure_gap,
    unexplained,
)
from active_vision.turntables.rig.observer import Look, Observer
from active_vision.turntables.rig.watchdog import NEAR

_SWEEP = 10.0  # degrees between looks when the table could be anywhere
_GUESSES = 24  # a gear offers a wrong one for each tooth
_ANCHORS = 6


def shows(observer: Observer, target: float, wanted: Thumbnail) -> bool:
    """Whether `target` shows `wanted`, to within about a degree."""
    here = observer.look(target).thumbnail
    if not observer.differ(here, wanted, 1.5):
        return True
    if unexplained(here, wanted).max() > 4 * observer.tolerance:
        return False
    onward = observer.look(target + NEAR).thumbnail
    return sure_gap(here, wanted) < observer.tolerance + 0.3 * gap(here, onward)


def home_in(observer: Observer, wanted: Thumbnail, around: float, reach: float) -> float:
    """The target, within about twice `reach` of `around`, that looks most like `wanted`."""

    def miss(look: Look) -> float:
        return distance(look.thumbnail, wanted)

    def look_at(target: float) -> Look:
        return observer.look(observer.table.snap(target))

    best, step = look_at(around), reach
    for _ in range(4):
        looks = [best, *(look_at(best.target + side * step) for side in (-1, 1))]
        best, runner_up, _ = sorted(looks, key=miss)
        step /= 2
    # Over so short a stretch the picture changes in proportion to the angle.
    share = np.clip(progress(wanted, best.thumbnail, runner_up.thumbnail), -0.5, 0.5)
    return float(best.target + share * (runner_up.target - best.target))


def find_offset(observer: Observer, earlier: Sequence[Look]) -> float:
    """What to add to the table's present angles to get those of an interrupted scan."""
    anchors = _distinct(observer, earlier)  # early captures, as faults spoil the late ones
    tried: list[float] = []
    for guess in _guess_offsets(observer, earlier, plain=len(anchors) == 1):
        if all(abs(shorter_turn(guess - other)) > _SWEEP / 2 for other in tried):
            if (offset := _refine_offset(observer, anchors, guess, earlier[-1])) is not None:
                return observer.table.snap(offset)
            tried.append(guess)
            if len(tried) == _GUESSES:
                break
    raise RunError(
        "No angle of the table shows the pictures of the interrupted scan. The object, the camera "
        "or the light has changed. Put it back as it was, or start a new run."
    )


def count_true(observer: Observer, earlier: Sequence[Look]) -> int:
    """How many captures still hold. A fault spoils all after it, so bisection finds the first."""

    def holds(count: int) -> bool:
        # A plain view is the same at a wrong angle, so those before it are asked too.
        for look in _distinct(observer, reversed(earlier[:count])):
            target = observer.table.unwrap(look.target)
            if not shows(observer, target, look.thumbnail):
                return False
            if _flanks(observer, target, look.thumbnail):
                break
        return True

    # Most often only the last is at fault, as when the table jammed just short of it.
    last = observer.look(observer.table.unwrap(earlier[-1].target))
    good, bad = 1, len(earlier) + 1 - observer.contrast(last.thumbnail, earlier[-1].thumbnail, 1.0)
    middle = bad - 1
    while middle > good:
        good, bad = (middle, bad) if holds(middle) else (good, middle)
        middle = (good + bad) // 2
    return good


def _guess_offsets(observer: Observer, earlier: Sequence[Look], plain: bool) -> Iterator[float]:
    """First suppose that the table is where it was, then sweep for any picture that we know.

    The sweep goes backward, as a table that was stopped on its way has left the last one behind.
    """
    here = observer.look(observer.table.unwrap(0.0))
    if not observer.differ(here.thumbnail, earlier[-1].thumbnail, 2.0):
        yield earlier[-1].target
    lags = [*np.arange(-_SWEEP, 360, _SWEEP), *np.arange(360 + _SWEEP / 2, 720, _SWEEP)]
    sweep = (observer.look(here.target - float(lag)) for lag in lags)
    for previous, look in pairwise(sweep):
        misses = [distance(look.thumbnail, known.thumbnail) for known in earlier]
        known = earlier[int(np.argmin(misses))]
        close = min(misses) < 0.7 * distance(look.thumbnail, previous.thumbnail)
        if close or (plain and not observer.differ(look.thumbnail, known.thumbnail)):
            yield known.target - look.target


def _refine_offset(
    observer: Observer, anchors: Sequence[Look], offset: float, last: Look
) -> float | None:
    """Make a guess exact on the first anchor that is not in a plain sector. None if it is wrong."""
    homed = False
    for anchor in anchors:
        if homed and anchor is last:  # it may be the very one that a fault spoilt
            break
        target = observer.table.unwrap(anchor.target - offset)
        if observer.differ(observer.look(target).thumbnail, anchor.thumbnail):
            found = home_in(observer, anchor.thumbnail, target, _SWEEP / 2)
            if not shows(observer, found, anchor.thumbnail):
                return None
            offset, target, homed = offset + target - found, found, True
        if flanks := _flanks(observer, target, anchor.thumbnail):
            # A smooth object matches at a slightly wrong angle. Its flanks tell by how much.
            here = observer.look(target).thumbnail
            return offset + 2 * NEAR * (
                progress(here, *flanks) - progress(anchor.thumbnail, *flanks)
            )
    return offset


def _distinct(observer: Observer, looks: Iterable[Look]) -> list[Look]:
    """The first few that differ from each other."""
    chosen: list[Look] = []
    for look in looks:
        if all(observer.contrast(look.thumbnail, other.thumbnail) for other in chosen):
            chosen.append(look)
        if len(chosen) == _ANCHORS:
            break
    return chosen


def _flanks(
    observer: Observer, target: float, picture: Thumbnail
) -> tuple[Thumbnail, Thumbnail] | None:
    """The views to either side of `target`, if both differ strongly from its `picture`."""
    behind, ahead = (observer.look(target + side * NEAR).thumbnail for side in (-1, 1))
    strong = all(observer.contrast(flank, picture, 4.0) for flank in (behind, ahead))
    return (behind, ahead) if strong else None
