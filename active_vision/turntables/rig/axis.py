"""A driver seen in degrees: absolute targets, one side of approach, a checked position."""

import logging
import math
from pathlib import Path

from active_vision.errors import ActiveVisionError, InputError, RunError
from active_vision.turntables.rig.drivers import Driver
from active_vision.turntables.rig.settings import TiltSettings

_SLACK = 0.25  # degrees that a reported position may be off, beside one motor step
_LONGEST_RETURN = 90.0  # a target further behind than this is reached by going on round


class Axis:
    """Angles here are not wrapped, and 0 is where the table stood on connecting."""

    name = "table"  # its section of the rig file
    low, high = -math.inf, math.inf

    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.run_up = driver.settings.run_up
        self.angle = 0.0  # as the controller reports it
        self._scale = 1.0 if driver.by_hand else driver.settings.units_per_degree
        self._origin = driver.position()
        self.target = 0.0
        self._engaged = False  # whether the last move was forward, and took up the slack

    @property
    def resolution(self) -> float:
        """One motor step in degrees; 0 if unknown."""
        return self.driver.resolution / abs(self._scale)

    def unwrap(self, angle: float) -> float:
        """The target, among those whole turns from `angle`, that is handiest from here."""
        return angle + 360 * math.ceil((self.target - _LONGEST_RETURN - angle) / 360)

    def snap(self, angle: float) -> float:
        """The nearest whole number of motor steps, within the limits."""
        steps = round(angle / self.resolution) * self.resolution if self.resolution else angle
        return min(max(steps, self.low), self.high)

    def is_at(self, target: float) -> bool:
        return self._engaged and abs(target - self.target) < 1e-6

    def approach(self, target: float) -> None:
        """Arrive turning forward, so that backlash is the same in every picture."""
        if self.is_at(target):
            return
        clear = 0.0 if self._engaged else self.run_up
        if target < self.target + clear and not self.driver.by_hand:
            self.move(max(target - self.run_up, self.low))
        self.move(target)
        self._engaged = True

    def move(self, target: float) -> None:
        """Go straight there, from either side."""
        self._engaged = False
        try:
            self.driver.move(self._origin + target * self._scale)
        except BaseException:
            self.target = max(self.target, target)  # so that the next approach is from behind
            self._halt()
            raise
        self.angle = (self.driver.position() - self._origin) / self._scale
        self.target = target
        if not abs(self.angle - target) <= _SLACK + self.resolution:
            raise RunError(
                f"The {self.name} was sent to {target:.2f} degrees, but its controller reports the "
                f"position {self.angle:.2f}. Check its travel limits and {self.name}.axis."
            )

    def rename(self, offset: float) -> None:
        """Call each angle `offset` degrees more from now on."""
        self._origin -= offset * self._scale
        self.target = round(self.target + offset, 9)
        self.angle += offset

    def _halt(self) -> None:
        try:
            self.driver.stop()
        except ActiveVisionError:
            logging.getLogger(__name__).warning("The motor may not have stopped.")


class TiltAxis(Axis):
    """Its angles are elevations. Every move passes through `move`, which keeps to the limits.

    Only its start tells where it is. So from its first move until it is back there, the file
    `away` exists, and keeps the next program from trusting the start.
    """

    name = "tilt"

    def __init__(self, driver: Driver, settings: TiltSettings, away: Path | None) -> None:
        super().__init__(driver)
        self.low, self.high, self.start = settings.low, settings.high, settings.start
        self.rename(self.start)
        self._away, self._moved = None if settings.homed else away, False
        if self._away and self._away.exists():
            raise InputError(
                "The last run did not bring the tilt axis back, so its limits are not known. Put "
                f"it at {self.start:g} degrees, or set tilt.start to where it is. Then delete "
                f"{self._away}."
            )

    def check(self, elevation: float) -> None:
        if not self.low <= elevation <= self.high:
            raise InputError(
                f"The elevation {elevation:g} is outside the rig's limits, tilt.low = {self.low:g} "
                f"and tilt.high = {self.high:g}."
            )

    def stops_before(self, target: float) -> list[float]:
        """Where to pause on the way, so that each motion ends in a stretch of one run-up at most.

        An axis that an obstacle stopped earlier shows no motion in that stretch.
        """
        bottom = max(target - self.run_up, self.low)
        if self._engaged and target > self.target:
            return [bottom] if bottom > self.target else []
        top = bottom + self.run_up
        return [top, bottom] if self.target > top else [bottom]

    def move(self, target: float) -> None:
        self.check(target)
        if self._away and not self._moved:
            self._away.write_text("Put the tilt axis at tilt.start, then delete this file.\n")
        self._moved = True
        low, high = sorted(self._origin + end * self._scale for end in (self.low, self.high))
        self.driver.bounds = low, high
        super().move(target)

    def park(self) -> None:
        if self._moved:
            self.approach(self.start)
            if self._away:
                self._away.unlink(missing_ok=True)
            self._moved = False
