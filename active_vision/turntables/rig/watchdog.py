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
from active_vision.turntables.rig.axis import TiltAxis
from active_vision.turntables.rig.comparison import (
    NEAR,
    Shot,
    gap,
    progress,
    spread,
    sure_gap,
    unexplained,
)
from active_vision.turntables.rig.scanner import Scanner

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
        self.tilt_landmarks: list[Shot] = []  # the same for two close elevations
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

    def start_tilting(self, tilt: TiltAxis) -> None:
        """Find the tilt's landmarks, and take the others again with its slack taken up."""
        scanner = self.scanner
        other = tilt.start + tilt.run_up * (1 if tilt.start + tilt.run_up <= tilt.high else -1)
        pair = [scanner.tilt_to(elevation) for elevation in (other, tilt.start)]
        self.tilt_landmarks = pair * scanner.contrast(pair[0], pair[1])
        scanner.tilt_shows |= bool(self.tilt_landmarks)
        self.landmarks = [scanner.look(shot.target) for shot in self._nearby(self.landmarks)]
        self.seen = [pair[1], *self.landmarks]
        self._proved = self.seen[-1]

    def capture(self, target: float, elevation: float) -> None:
        """Look from there. The scanner is left there, with its picture.

        One axis moves at a time, or the picture's change would hide a jam of the other.
        """
        scanner = self.scanner
        if elevation != scanner.elevation:
            self._judge(scanner.tilt_to(elevation), far=False)
            if scanner.table.is_at(target):
                return
        far = abs(target - scanner.table.angle) > 2 * NEAR and not self._by_hand
        self._judge(scanner.look(target), far)

    def _judge(self, shot: Shot, far: bool) -> None:
        self.seen.append(shot)
        doubtful, self._doubtful = self._doubtful, None
        calm = abs(shot.target - (self._proved or shot).target)  # degrees since a change
        if self._proved is None or self.scanner.differ(shot, self._proved):
            if far and self.scanner.cut_short:
                self._doubtful = shot
            # A leap after a calm may be a camera coming back to life: was the calm real?
            if doubtful and self.scanner.contrast(shot, doubtful, 4.0):
                self._swing(doubtful, shot, suspect=doubtful)
            self._proved = shot
        elif calm >= self._allowance and self.test(shot):
            self._allowance, self._proved = min(2 * calm, 180.0), shot
        elif calm > 0:
            self._doubtful = shot

    def confirm(self) -> None:
        """Go round once more, and demand the earlier pictures: slips and a wrong scale show here.

        The landmarks tell a small error. The first shot in each sector tells a large one, which
        can leave the landmarks as they were if the object is nearly symmetric.
        """
        if self.tilt_landmarks:
            self._swing(*self._nearby(self.tilt_landmarks))
        if not self.landmarks:
            if self.seen[1:] and not self.test(self.seen[-1]) and not self.featureless:
                raise self._never_changed()
            return
        if self._doubtful:
            self.test(self._doubtful)
        first = self.landmarks[0].target
        start = self.scanner.table.unwrap(first)
        sectors: dict[float, Shot] = {}
        for shot in self.seen:
            way = (shot.target - first) % 360
            if way > 2 * NEAR:
                sectors.setdefault(way // _SECTOR, shot.at(start + way))
        earlier = self._nearby(self.landmarks)
        earlier += [sectors[sector] for sector in sorted(sectors)]
        again = self._swing(*earlier[:2])
        again += map(self.scanner.revisit, earlier[2:])
        earlier += [shot.turned(360) for shot in earlier[:2]]
        again += self._swing(*earlier[-2:])
        # What stays the same all the way round is background, which may have changed meanwhile.
        change = spread(again)
        turning = change > self.scanner.tolerance
        limit = 2 * self.scanner.tolerance + _RELIGHTING * change.max()
        for then, now in zip(earlier, again, strict=True):
            if (np.maximum(unexplained(then, now), unexplained(now, then)) > limit)[turning].any():
                raise self._not_as_before(then)

    def test(self, here: Shot) -> bool:
        """Swing to an angle that looked different, and back. False if there is none."""
        others = [
            other.at(here.target + shorter_turn(other.target - here.target))
            for other in self.seen
            if other.elevation == here.elevation
        ]
        if self._by_hand:  # a hand is not exact, so take the greatest contrast
            others.sort(key=lambda other: -gap(other, here))
        else:
            others.sort(key=lambda other: abs(other.target - here.target))
        for other in others:
            far_enough = abs(other.target - here.target) > NEAR / 2
            if far_enough and self.scanner.contrast(other, here):
                self._swing(other, here, suspect=here)
                return True
        if self.landmarks and self.landmarks[0].elevation != here.elevation:
            self._swing(*self._nearby(self.landmarks))
            self.scanner.revisit(here)
            return True
        return False

    def best_landmark(self) -> Shot:
        """One of the two may lie in a plain sector, where no angle can be told from the next."""
        first, second = self.landmarks
        self.scanner.tilt_to(second.elevation)
        onward = self.scanner.look(self.scanner.table.unwrap(second.target) + NEAR)
        return second if self.scanner.contrast(onward, second) else first

    def carry_on(self, offset: float, earlier: Iterable[Shot]) -> None:
        """Join an interrupted scan, to which our angles are `offset` degrees more."""
        self.landmarks = [shot.turned(offset) for shot in self.landmarks]
        if self.scanner.tilt:  # its elevations may have been renamed too
            self.start_tilting(self.scanner.tilt)
        self.seen = [*self.landmarks, *earlier]
        self._proved, self._doubtful = self.seen[-1], None

    def _nearby(self, shots: list[Shot]) -> list[Shot]:
        """The same, by as many whole turns on as is handiest from here."""
        unwrap = self.scanner.table.unwrap
        return [shot.turned(unwrap(shots[0].target) - shots[0].target) for shot in shots]

    def _probe(self) -> tuple[list[Shot], list[Shot]]:
        """Turn until two shots in a row differ. Gives all the shots, and that pair drawn close."""
        targets = deque(_PROBES[:2] if self.featureless else _PROBES)
        shots = [self.scanner.look(targets.popleft())]
        while targets:
            first, second = shots[-1], self.scanner.look(targets.popleft())
            if self.scanner.contrast(first, second):
                while second.target - first.target > 1.5 * NEAR:
                    shots.append(middle := self.scanner.look((first.target + second.target) / 2))
                    best = max((first, middle), (middle, second), key=lambda half: gap(*half))
                    if not self.scanner.contrast(*best):
                        break
                    first, second = best
                return [*shots, first, second], [first, second]
            if self.scanner.stirred and second.target - first.target > 1.5 * _FINE_PROBE:
                # Something passed by between two plain ends. Go over that stretch again.
                fine = np.arange(first.target + _FINE_PROBE, second.target, _FINE_PROBE)
                targets.extendleft([second.target, *fine[::-1].tolist()])
            else:
                shots.append(second)
        return shots, []

    def _swing(self, there: Shot, here: Shot, suspect: Shot | None = None) -> list[Shot]:
        """Visit both, and demand of each the picture that it showed before.

        A `suspect`, one of the two, was taken a moment ago and so must come back almost exactly.
        """
        slack = 0.45 if self._by_hand else 0.25
        away, back = map(self.scanner.revisit, (there, here))
        repeated = True
        if suspect and not self._by_hand:
            change = sure_gap(back if suspect is here else away, suspect)
            repeated = change < self.scanner.tolerance + gap(there, here) / 3
        if (
            repeated
            and max(abs(progress(away, there, here)), abs(progress(back, here, there))) < slack
        ):
            return [away, back]
        if not self.scanner.differ(away, back):
            raise RunError(
                f"The picture has stopped changing: {self._place(there)} and {self._place(here)} "
                f"looked different before, and now look the same. {_CAUSES}."
            )
        raise self._not_as_before(here)

    def _never_changed(self) -> RunError:
        return RunError(
            f"The picture does not change as the table turns. {_CAUSES} or pointing elsewhere. "
            "If the object truly looks the same from every side, add --featureless."
        )

    def _not_as_before(self, shot: Shot) -> RunError:
        axes = "table or the tilt axis" if self.scanner.tilt else "table"
        return RunError(
            f"The view near {self._place(shot)} is not what it was. The {axes} may have jammed or "
            "slipped, the camera may have frozen for a while, something may have been nudged, or "
            "table.units_per_degree may be wrong. `rig check` tells which."
        )

    def _place(self, shot: Shot) -> str:
        height = f" at elevation {shot.elevation:g}" if self.scanner.tilt else ""
        return f"{shot.target % 360:.0f} degrees{height}"
