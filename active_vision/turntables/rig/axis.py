"""A driver seen in degrees: absolute targets, one side of approach, a checked position."""

import logging
import math

from active_vision.errors import ActiveVisionError, RunError
from active_vision.turntables.rig.drivers import Driver

_SLACK = 0.25  # degrees that a reported position may be off, beside one motor step
_LONGEST_RETURN = 90.0  # a target further behind than this is reached by going on round


class Axis:
    """Angles here are not wrapped, and 0 is where the table stood on connecting."""

    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.run_up = driver.settings.run_up
        self.angle = 0.0  # as the controller reports it
        self._scale = 1.0 if driver.by_hand else driver.settings.units_per_degree
        self._origin = driver.position()
        self._target = 0.0
        self._engaged = False  # whether the last move was forward, and took up the slack

    @property
    def resolution(self) -> float:
        """One motor step in degrees; 0 if unknown."""
        return self.driver.resolution / abs(self._scale)

    def unwrap(self, angle: float) -> float:
        """The target, among those whole turns from `angle`, that is handiest from here."""
        return angle + 360 * math.ceil((self._target - _LONGEST_RETURN - angle) / 360)

    def snap(self, angle: float) -> float:
        """The nearest whole number of motor steps."""
        return round(angle / self.resolution) * self.resolution if self.resolution else angle

    def is_at(self, target: float) -> bool:
        return self._engaged and abs(target - self._target) < 1e-6

    def approach(self, target: float) -> None:
        """Arrive turning forward, so that backlash is the same in every picture."""
        if self.is_at(target):
            return
        clear = 0.0 if self._engaged else self.run_up
        if target < self._target + clear and not self.driver.by_hand:
            self.move(target - self.run_up)
        self.move(target)
        self._engaged = True

    def move(self, target: float) -> None:
        """Go straight there, from either side."""
        self._engaged = False
        try:
            self.driver.move(self._origin + target * self._scale)
        except BaseException:
            self._target = max(self._target, target)  # so that the next approach is from behind
            self._halt()
            raise
        self.angle = (self.driver.position() - self._origin) / self._scale
        self._target = target
        if not abs(self.angle - target) <= _SLACK + self.resolution:
            raise RunError(
                f"The table was sent to {target:.2f} degrees, but its controller reports the "
                f"position {self.angle:.2f}. Check its travel limits and table.axis."
            )

    def rename(self, offset: float) -> None:
        """Call each angle `offset` degrees more from now on."""
        self._origin -= offset * self._scale
        self._target += offset
        self.angle += offset

    def _halt(self) -> None:
        try:
            self.driver.stop()
        except ActiveVisionError:
            logging.getLogger(__name__).warning("The motor may not have stopped.")
