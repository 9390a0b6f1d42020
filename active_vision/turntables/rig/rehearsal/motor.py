"""A stepper motor, and the platter that it turns more or less faithfully."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

STEPS_PER_DEGREE = 3200 / 360  # 200 full steps of 16 microsteps, driving the platter directly

_RING_FREQUENCY = 6.0  # hertz
_RING_DECAY = 0.15  # seconds


class Motor:
    """Steps at a constant rate, so where it is follows from the clock.

    It also holds what its controller knows of it.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.clock = clock
        self.ends = -math.inf  # when the present or last move does
        self._origin, self._target, self._begins = 0, 0, 0.0
        self.zero, self.steps_per_unit = 0, STEPS_PER_DEGREE
        self.planned = self.offset = 0.0  # the last target in machine units, and G92's shift

    @property
    def steps(self) -> int:
        if (now := self.clock()) >= self.ends:
            return self._target
        share = (now - self._begins) / (self.ends - self._begins)
        return self._origin + int(share * (self._target - self._origin))

    @property
    def moving(self) -> bool:
        return self.clock() < self.ends

    @property
    def count(self) -> int:
        return self.steps - self.zero

    @property
    def position(self) -> float:
        return self.count / self.steps_per_unit

    def set_zero(self) -> None:
        self.zero, self.planned = self.steps, 0.0

    def drive(self, position: float, speed: float) -> None:
        """Start for a machine position, at `speed` units a second."""
        self._origin, self._begins, self.planned = self.steps, self.clock(), position
        self._target = self.zero + round(position * self.steps_per_unit)
        self.ends = self._begins + abs(self._target - self._origin) / (speed * self.steps_per_unit)

    def halt(self) -> None:
        self._target, self.ends = self.steps, min(self.ends, self.clock())


@dataclass
class Platter:
    """The angle that the camera sees. Call `follow` whenever the motor may have turned round."""

    motor: Motor
    gear: float
    backlash: float
    vibration: float
    jam: float | None  # the angle at which it sticks, until this is set to None
    angle: float = 0.0  # at rest, not wrapped
    _shaft: float = 0.0
    _play: float = 0.0  # where the shaft lies in the backlash, from the middle

    def follow(self) -> None:
        shaft = self.motor.steps / STEPS_PER_DEGREE / self.gear
        turn, self._shaft = shaft - self._shaft, shaft
        play = min(max(self._play + turn, -self.backlash / 2), self.backlash / 2)
        pushed, self._play = turn - (play - self._play), play
        if self.jam is None:
            self.angle += pushed
        elif self.angle < self.jam:
            self.angle = min(self.angle + pushed, self.jam)

    def shaken_angle(self) -> float:
        """The angle, with the ringing that follows each move."""
        since = self.motor.clock() - self.motor.ends
        if not 0 <= since < 10 * _RING_DECAY:
            return self.angle
        ring = math.exp(-since / _RING_DECAY) * math.sin(2 * math.pi * _RING_FREQUENCY * since)
        return self.angle + self.vibration * ring
