"""Telling "nothing new" from a jammed table or a frozen camera.

A picture that does not change proves nothing, for an object may be plain or symmetric. What
no jam or freeze can do is to show two different pictures, each at its own angle, on demand.
"""

import logging
from collections import deque
from collections.abc import Iterable

import numpy as np

from active_vision.errors import RunError
from active_vision.geometry import shorter_turn
from active_vision.turntables.rig.comparison import gap, progress, spread, sure_gap, unexplained
from active_vision.turntables.rig.scanner import Scanner, Shot

NEAR = 5.0  # degrees between the two landmarks

_PROBES = (-NEAR, 0.0, 47.0, 139.0, 251.0, 353.0)  # no likely symmetry makes them all alike
_FINE_PROBE = 13.0
_SECTOR = 90.0  # degrees; a mark on an object's side stays in view for longer than this
# The share of an object's contrast by which light and compression may alter a view of it. On
# simulated rigs 0.1 refuses some sound scans through H.264, and 0.3 still finds slips.
_RELIGHTING = 0.25
_CAUSES = (
    "The table may be jammed or slipping, its motor may have no power, table.units_per_degree may "
    "be wrong, or the camera may be frozen"
)


class Watchdog:
    """Takes the captures of a scan, and stops it rather than let it believe a false picture."""

    def __init__(self, scanner: Scanner, featureless: bool) -> None:
        self.scanner = scanner
        self.featureless = featureless
        self.landmarks: list[Shot] = []  # two close angles that look clearly different
        self.seen: list[Shot] = []
        self._by_hand = scanner.table.driver.by_hand
        self._allowance = 45.0 if self._by_hand else NEAR  # degrees with no change, unquestioned
        self._proved: Shot | None = None  # the last picture that was new, or was tested
        self._doubtful: Shot | None = None  # the last capture, if a fault could explain it

    def start(self) -> None:
        """See that the table moves the picture, and find the landmarks."""
        if self._by_hand or self.seen:
            return
        self.seen, self.landmarks = self._probe()
        self._proved = self.seen[-1]
        if self.landmarks:
            return
        if not self.featureless:
            raise self._never_changed()
        logging.getLogger(__name__).warning(
            "A featureless object hides a jammed table or a frozen camera. Watch the rig yourself."
        )

    def capture(self, target: float) -> Shot:
        """Look at `target`. The scanner is left there, with its picture."""
        far = abs(target - self.scanner.table.angle) > 2 * NEAR and not self._by_hand
        look = self.scanner.look(target)
        self.seen.append(look)
        doubtful, self._doubtful = self._doubtful, None
        if self._proved is None or self.scanner.differ(look.thumbnail, self._proved.thumbnail):
            if far and self.scanner.cut_short:
                self._doubtful = look
            # A leap after a calm may be a camera coming back to life: was the calm real?
            if doubtful and self.scanner.contrast(look.thumbnail, doubtful.thumbnail, 4.0):
                self._swing(doubtful, look, suspect=doubtful)
            self._proved = look
        elif (calm := abs(target - self._proved.target)) >= self._allowance and self.test(look):
            self._allowance, self._proved = min(2 * calm, 180.0), look
        elif calm > 0:
            self._doubtful = look
        return look

    def confirm(self) -> None:
        """Go round once more, and demand the earlier pictures: slips and a wrong scale show here.

        The landmarks tell a small error. The first look in each sector tells a large one, which
        can leave the landmarks as they were if the object is nearly symmetric.
        """
        if not self.landmarks:
            if self.seen[1:] and not self.test(self.seen[-1]) and not self.featureless:
                raise self._never_changed()
            return
        if self._doubtful:
            self.test(self._doubtful)
        first = self.landmarks[0].target
        start = self.scanner.table.unwrap(first)
        sectors: dict[float, Shot] = {}
        for look in self.seen:
            way = (look.target - first) % 360
            if way > 2 * NEAR:
                sectors.setdefault(way // _SECTOR, Shot(start + way, look.thumbnail))
        earlier = [look.turned(start - first) for look in self.landmarks]
        earlier += [sectors[sector] for sector in sorted(sectors)]
        again = self._swing(*earlier[:2])
        again += [self.scanner.look(look.target) for look in earlier[2:]]
        earlier += [look.turned(360) for look in earlier[:2]]
        again += self._swing(*earlier[-2:])
        # What stays the same all the way round is background, which may have changed meanwhile.
        change = spread([look.thumbnail for look in again])
        turning = change > self.scanner.tolerance
        limit = 2 * self.scanner.tolerance + _RELIGHTING * change.max()
        for then, now in zip(earlier, again, strict=True):
            pair = then.thumbnail, now.thumbnail
            if (np.maximum(unexplained(*pair), unexplained(*pair[::-1])) > limit)[turning].any():
                raise _not_as_before(then.target)

    def test(self, here: Shot) -> bool:
        """Swing to an angle that looked different, and back. False if there is none."""
        others = [
            Shot(here.target + shorter_turn(other.target - here.target), other.thumbnail)
            for other in self.seen
        ]
        if self._by_hand:  # a hand is not exact, so take the greatest contrast
            others.sort(key=lambda other: -gap(other.thumbnail, here.thumbnail))
        else:
            others.sort(key=lambda other: abs(other.target - here.target))
        for other in others:
            far_enough = abs(other.target - here.target) > NEAR / 2
            if far_enough and self.scanner.contrast(other.thumbnail, here.thumbnail):
                self._swing(other, here, suspect=here)
                return True
        return False

    def best_landmark(self) -> Shot:
        """One of the two may lie in a plain sector, where no angle can be told from the next."""
        first, second = self.landmarks
        onward = self.scanner.look(self.scanner.table.unwrap(second.target) + NEAR)
        return second if self.scanner.contrast(onward.thumbnail, second.thumbnail) else first

    def carry_on(self, offset: float, earlier: Iterable[Shot]) -> None:
        """Join an interrupted scan, to which our angles are `offset` degrees more."""
        self.landmarks = [look.turned(offset) for look in self.landmarks]
        self.seen = [*self.landmarks, *earlier]
        self._proved, self._doubtful = self.seen[-1], None

    def _probe(self) -> tuple[list[Shot], list[Shot]]:
        """Turn until two looks in a row differ. Gives all the looks, and that pair drawn close."""
        targets = deque(_PROBES[:2] if self.featureless else _PROBES)
        looks = [self.scanner.look(targets.popleft())]
        while targets:
            first, second = looks[-1], self.scanner.look(targets.popleft())
            if self.scanner.contrast(first.thumbnail, second.thumbnail):
                while second.target - first.target > 1.5 * NEAR:
                    looks.append(middle := self.scanner.look((first.target + second.target) / 2))
                    halves = [(first, middle), (middle, second)]
                    best = max(halves, key=lambda pair: gap(pair[0].thumbnail, pair[1].thumbnail))
                    if not self.scanner.contrast(best[0].thumbnail, best[1].thumbnail):
                        break
                    first, second = best
                return [*looks, first, second], [first, second]
            if self.scanner.stirred and second.target - first.target > 1.5 * _FINE_PROBE:
                # Something passed by between two plain ends. Go over that stretch again.
                fine = np.arange(first.target + _FINE_PROBE, second.target, _FINE_PROBE)
                targets.extendleft([second.target, *fine[::-1].tolist()])
            else:
                looks.append(second)
        return looks, []

    def _swing(self, there: Shot, here: Shot, suspect: Shot | None = None) -> list[Shot]:
        """Visit both, and demand of each the picture that it showed before.

        A `suspect`, one of the two, was taken a moment ago and so must come back almost exactly.
        """
        slack = 0.45 if self._by_hand else 0.25
        away, back = (self.scanner.look(look.target) for look in (there, here))
        repeated = True
        if suspect and not self._by_hand:
            change = sure_gap((back if suspect is here else away).thumbnail, suspect.thumbnail)
            repeated = change < self.scanner.tolerance + gap(there.thumbnail, here.thumbnail) / 3
        if (
            repeated
            and abs(progress(away.thumbnail, there.thumbnail, here.thumbnail)) < slack
            and abs(progress(back.thumbnail, here.thumbnail, there.thumbnail)) < slack
        ):
            return [away, back]
        if not self.scanner.differ(away.thumbnail, back.thumbnail):
            raise RunError(
                f"The picture has stopped changing: {there.target % 360:.0f} and "
                f"{here.target % 360:.0f} degrees looked different before, and now look the same. "
                f"{_CAUSES}."
            )
        raise _not_as_before(here.target)

    def _never_changed(self) -> RunError:
        return RunError(
            f"The picture does not change as the table turns. {_CAUSES} or pointing elsewhere. "
            "If the object truly looks the same from every side, add --featureless."
        )


def _not_as_before(target: float) -> RunError:
    return RunError(
        f"The view near {target % 360:.0f} degrees is not what it was. The table may have jammed "
        "or slipped, the camera may have frozen for a while, something may have been nudged, or "
        "table.units_per_degree may be wrong. `rig check` tells which."
    )
