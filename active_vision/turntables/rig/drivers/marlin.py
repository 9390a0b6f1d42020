"""Marlin 2, on a 3D printer's board."""

import copy
import re
import time

from active_vision.errors import RunError
from active_vision.turntables.rig.drivers.base import Driver
from active_vision.turntables.rig.drivers.link import SerialDriver
from active_vision.turntables.rig.settings import TableSettings

_POSITION = re.compile(r"X: ?-?\d.*Y: ?-?\d")
# Marlin follows most failures with `ok`, so the complaint is the only sign.
_COMPLAINTS = ("Error:", "echo:Unknown command", "Resend:", "!!")
_SHORTEST_MOVE = 6  # steps: MIN_STEPS_PER_SEGMENT
_SLOWEST = 1.0  # units a second; a busy controller gets the time that this speed would need


class Marlin(SerialDriver):
    baud = 250000
    _position: float
    _count: int | None  # of steps, where the firmware reports it

    def connect(self) -> None:
        self._wake()
        for line in ("G90", *self.settings.setup):
            self._command(line)
        self._command("M400", travel=360 * abs(self.settings.units_per_degree))
        self._locate()

    def second_axis(self, settings: TableSettings) -> Driver:
        other = copy.copy(self)
        other.settings, other.resolution = settings, 0.0
        other._locate()
        return other

    def position(self) -> float:
        return self._position

    def move(self, target: float) -> None:
        before, count = self._position, self._count
        self._go(target)
        turn = self.settings.run_up * abs(self.settings.units_per_degree)
        if count is not None and self._count == count and 0 < abs(self._position - before) < turn:
            # Marlin puts off a move of a few steps, yet reports it made. Take a run at it.
            away = max(turn, 2 * _SHORTEST_MOVE * self.resolution)
            low, high = self.bounds
            self._go(max(target - away, low) if target > before else min(target + away, high))
            self._go(target)
        if abs(self._position - target) > 0.02:
            raise RunError(
                f"The table's controller stopped at {self._position:g}, not {target:g}. Marlin "
                "keeps a homed axis inside the bed: if nothing can collide, add "
                'setup = ["M211 S0"] under [table].'
            )

    def stop(self) -> None:
        self.link.write("M410\n")
        self._locate()

    def _wake(self) -> None:
        """Ask until it answers: a board that is booting drops what it is sent."""
        deadline = time.monotonic() + 2 * self.link.timeout
        while time.monotonic() < deadline:
            self.link.write("\nM115\n")
            for line in self.link.lines(1.0):
                if "FIRMWARE_NAME" in line:
                    self._locate()
                    return
                if line.startswith("echo:busy"):  # finishing the move of an interrupted scan
                    deadline = time.monotonic() + 2 * self.link.timeout
        raise self.link.silence()

    def _go(self, target: float) -> None:
        before, count = self._position, self._count
        self._command(f"G1 {self.settings.axis}{target:.4f} F{60 * self.settings.feed:.3f}")
        self._command("M400", travel=abs(target - before))
        self._locate()
        if count is not None and self._count is not None and abs(self._count - count) > 20:
            self.resolution = abs((self._position - before) / (self._count - count))

    def _locate(self) -> None:
        """Read the position and the step count. Replies to earlier lines are passed over."""
        self.link.write("M114\n")
        report, number = None, re.compile(rf"{self.settings.axis}: ?(-?\d+\.?\d*)")
        for line in self.link.lines(self.link.timeout):
            if line == "start":
                raise self.link.reboot()
            if _POSITION.match(line):
                report = line
            elif report and line.startswith("ok"):
                position, count = map(number.search, report.partition("Count")[::2])
                if position is None:
                    raise self.no_such_axis()
                self._position = float(position[1])
                self._count = round(float(count[1])) if count else None
                return
        raise self.link.silence()

    def _command(self, command: str, travel: float = 0.0) -> None:
        for line in self.link.lines(0):
            self._screen(line, "the last command")
        self.link.write(command + "\n")
        began, timeout = time.monotonic(), self.link.timeout
        deadline = began + timeout + 1.5 * travel / self.settings.feed
        limit = deadline + timeout + travel / _SLOWEST
        while time.monotonic() < min(deadline, limit):
            for line in self.link.lines(0.2):
                if line.startswith("ok"):
                    return
                self._screen(line, repr(command))
                if line.startswith("echo:busy"):  # its own limits may hold it below our speed
                    deadline = max(deadline, time.monotonic() + timeout)
        raise self.link.silence()

    def _screen(self, line: str, command: str) -> None:
        if line.endswith("start") or line.startswith("Marlin "):
            raise self.link.reboot()
        if line.startswith(_COMPLAINTS):
            raise RunError(f"The table's controller answered {command} with an error: {line}")
