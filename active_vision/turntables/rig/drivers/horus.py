"""Horus 0.2, the firmware of the Ciclop scanner: a Grbl 0.9 with few of its commands."""

from contextlib import suppress

from active_vision.errors import RunError
from active_vision.turntables.rig.drivers.base import Driver
from active_vision.turntables.rig.drivers.grbl import Grbl


class Horus(Grbl):
    held = "Queue"
    separator = ","
    second_axis = Driver.second_axis

    def move(self, target: float) -> None:
        # This is answered when the motion has ended.
        self._command(f"G1X{self._in_work(target):.4f}", travel=abs(target - self._position))

    def close(self) -> None:
        with suppress(RunError):
            self.link.write("M18\n")  # release the motor
        super().close()

    def _set_modes(self) -> None:
        self._command(f"G1F{self.settings.feed:.3f}")  # a second, not a minute
        self._command("M17")
