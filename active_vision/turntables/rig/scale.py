"""How far the table really turns for each degree that it is told to."""

import numpy as np
from numpy.typing import NDArray

from active_vision.errors import RunError
from active_vision.imaging.flow import dense_flow
from active_vision.turntables.rig.comparison import NEAR, Shot, distance, spread
from active_vision.turntables.rig.scanner import Scanner
from active_vision.turntables.rig.search import home_in, shows
from active_vision.turntables.rig.watchdog import Watchdog

_LONGEST_TURN = 20 * 360.0  # commanded degrees after which we stop waiting for the first picture
_PAIRS = 5  # of close views, to find the fastest motion in; a prime, so that few are alike


def refuse_extra_turns(watchdog: Watchdog) -> None:
    """Stop a table that goes round several times for one, and so brings every picture back.

    The pictures then repeat, as those of a symmetric object do, but they move too fast.
    If they repeat k times, the speed is about 1 on a sound rig and about k on this one, so the
    limit is the geometric mean. Perspective reaches it for k = 2 only within three radii.
    """
    scanner, mark = watchdog.scanner, watchdog.best_landmark()
    start = scanner.table.unwrap(mark.target)
    if (turn := _shortest_turn(scanner, mark.at(start - 360), 360.0)) == 360:
        return
    step = turn / 36  # ten true degrees at most, which the flow can follow
    starts = start + turn * (1 + np.arange(_PAIRS) / _PAIRS)
    shots = [scanner.look(target + way) for target in starts for way in (0, step)]
    ring = [shot for shot in watchdog.seen if shot.elevation == mark.elevation]
    too_fast = _speed(scanner, shots, ring) > np.sqrt(360 / turn) * np.radians(step)
    # One plain view can repeat by chance, so ask the others too.
    if too_fast and all(shows(scanner, shot.turned(turn)) for shot in shots[::2]):
        raise RunError(
            f"The pictures repeat every {turn:.3g} degrees, and move too fast for a symmetric "
            "object, so table.units_per_degree seems too large. Run `rig check` with a lopsided "
            "object. It gives the right value, or clears the rig so that this scan can finish."
        )


def _speed(scanner: Scanner, shots: list[Shot], others: list[Shot]) -> float:
    """The fastest motion within successive pairs of `shots`, in half-widths of the object.

    No point is further from the axis than the object reaches, so the limit is 1 for each radian,
    or sqrt((d + 1) / (d - 1)) from d radii away. Gives 0 if the object overflows the picture.
    """
    pairs = zip(shots[::2], shots[1::2], strict=True)
    shifts = np.concatenate(
        [np.abs(dense_flow(a.thumbnail, b.thumbnail))[_changes(scanner, [a, b])] for a, b in pairs]
    )
    if not shifts.size:
        return 0.0
    across = int(shifts.mean(axis=0).argmax())  # a camera may lie on its side
    swept = _changes(scanner, shots + others).max(axis=across)
    if swept[0] or swept[-1]:
        return 0.0
    radius = (np.ptp(np.flatnonzero(swept)) + 1) / 2
    # The fastest point moves straight across, so a slanting shift is slower or is an error.
    straight = shifts[:, across] * (shifts[:, across] > 2 * shifts[:, 1 - across])
    return float(np.quantile(straight, 0.99) / radius)


def _changes(scanner: Scanner, views: list[Shot]) -> NDArray[np.bool_]:
    return np.asarray(np.atleast_3d(spread(views)).max(axis=2) > scanner.tolerance)


def measure_turn(scanner: Scanner, mark: Shot) -> float:
    """The shortest command that brings `mark` back."""
    if not scanner.differ(scanner.look(mark.target + 360), mark):
        turn = 360.0
    elif shows(scanner, mark.turned(360)):
        turn = home_in(scanner, mark, scanner.table, mark.target + 360, 1.0) - mark.target
    else:
        turn = _walk_round(scanner, mark)
    return _shortest_turn(scanner, mark, turn)


def _shortest_turn(scanner: Scanner, mark: Shot, turn: float) -> float:
    """The least part of `turn` that also brings `mark` back. Gears have small prime factors."""
    again = mark.turned(turn)
    for factor in (7, 5, 3, 2):
        while turn / factor > NEAR and shows(scanner, again.turned(turn / factor)):
            turn /= factor
    return turn


def _walk_round(scanner: Scanner, mark: Shot) -> float:
    """Walk on in growing strides until a picture falls among the closely spaced first ones.

    Strides in proportion to the way covered suit any gearing, at a cost that is its logarithm.
    """
    table = scanner.table
    shots, way, run_up = [scanner.look(mark.target)], 0.0, table.run_up
    while way < _LONGEST_TURN:
        way += max(0.5, 2 * table.resolution, way / 8)
        table.run_up = max(run_up, way / 20)  # a slow table has its backlash magnified
        shots.append(shot := scanner.look(mark.target + way))
        early = [old for old in shots if old.target - mark.target <= way / 3]
        if len(early) < 3:
            continue
        index = min(range(1, len(early)), key=lambda i: distance(shot, early[i]))
        before, match, after = shots[index - 1 : index + 2]
        if scanner.differ(before, after) and distance(shot, match) < 0.7 * distance(before, after):
            reach = (after.target - before.target) / 2
            turn = home_in(scanner, match, table, shot.target, reach) - match.target
            if all(shows(scanner, old.turned(turn)) for old in (mark, early[-1])):
                return turn
    raise RunError(
        f"The first picture did not come back in {_LONGEST_TURN:.0f} degrees. The table slips or "
        "jams, or units_per_degree is over twenty times too small."
    )
