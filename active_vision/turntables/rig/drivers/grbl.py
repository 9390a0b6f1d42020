"""Grbl 1.1, grblHAL and FluidNC."""

import copy
import operator
import re
import time
from contextlib import suppress
from typing import NamedTuple

from active_vision.errors import InputError, RunError
from active_vision.turntables.rig.drivers.base import Driver
from active_vision.turntables.rig.drivers.link import SerialDriver
from active_vision.turntables.rig.settings import TableSettings

_POLL = 0.2  # Grbl asks for five status requests a second at most
_HOMING = 60.0  # seconds for a turn at the factory homing rate of 500 units a minute, and more
_RESET = "\x18"
_STATUS = re.compile(r"<(\w+)(:\d+)?([|,]).*>")  # the state, its substate and the separator
_FIELD = re.compile(r"[|,](MPos|WPos|WCO):(-?\d+\.?\d*(?:,-?\d+\.?\d*)*)(?=[|>]|,[A-Z])")
_BANNER = re.compile(r"(Grbl|GrblHAL|Horus) \d|.*FluidNC v\d")
_MEANINGS = {
    "error:8": "it is not idle",
    "error:9": "it is locked by an alarm; see table.unlock",
    "error:20": "it does not know that command or axis",
    "error:36": "it does not know that axis",
    "error:46": 'it must be homed first: begin table.setup with "$H"',
    "ALARM:1": "a limit switch was hit",
    "ALARM:2": "the target is past its soft limits, which a turntable needs off: $20=0",
    "ALARM:3": "it was reset during a move",
}


class Status(NamedTuple):
    state: str
    coordinates: dict[str, float]  # our axis in MPos, WPos or both, as reported


class Grbl(SerialDriver):
    held = "Hold:0"  # the state once a feed hold has brought the axis to rest
    separator = "|"  # of the fields in a status report

    def connect(self) -> None:
        self._connecting = True
        self._offsets: list[float] = []  # of the work coordinates on each axis; empty if unknown
        self._unit, self._position = 1.0, 0.0
        # An interrupted scan may have left the table moving or held.
        state = self._await("Idle", "Alarm", self.held).state
        if state == self.held:
            self._brake()
        self._clear_line()
        if state == "Alarm" and self.settings.unlock:
            with suppress(RunError):  # grblHAL may insist on homing, which the setup can do
                self._command("$X")
            self._clear_line()
        for line in self.settings.setup:  # Grbl is silent while it homes
            self._command(line, travel=_HOMING * self.settings.feed * ("$H" in line.upper()))
        if self._await("Idle", "Alarm").state == "Alarm":
            unlock = "reset it" if self.settings.unlock else "set unlock = true under [table]"
            raise RunError(
                f"The table's controller on {self.link.name} is locked by an alarm. Make sure that "
                f'the table is free to turn, then {unlock}. To home it, set setup = ["$H"].'
            )
        self._read_settings()
        self._prepare()
        self._connecting = False

    def second_axis(self, settings: TableSettings) -> Driver:
        other = copy.copy(self)  # it shares the link, and the offsets that a reset changes
        other.settings, other.resolution = settings, 0.0
        other._read_settings()
        return other

    def position(self) -> float:
        coordinates = self._await("Idle").coordinates
        if "MPos" in coordinates:
            self._position = self._unit * coordinates["MPos"]
        else:
            self._position = self._unit * (coordinates["WPos"] + self._offset)
        return self._position

    def move(self, target: float) -> None:
        axis, feed = self.settings.axis, 60 * self.settings.feed
        self._command(f"G1 {axis}{self._in_work(target):.4f} F{feed:.3f}")
        # That was only queued. A dwell is answered when the motion before it has ended.
        self._command("G4 P0.01", travel=abs(target - self._position))

    def stop(self) -> None:
        if self._brake() != "Alarm":
            self._prepare()

    @property
    def _index(self) -> int:
        return "XYZABC".index(self.settings.axis)

    @property
    def _offset(self) -> float:
        return self._offsets[self._index] if self._index < len(self._offsets) else 0.0

    def _brake(self) -> str:
        """Hold, then reset to forget the move: a reset in motion would raise an alarm."""
        self.link.write("!")
        state = self._await(self.held, "Idle", "Alarm").state
        self.link.write(_RESET)
        self._offsets.clear()
        # A pending line may yield a stray `ok` before the banner.
        any(_BANNER.match(line) for line in self.link.lines(self.link.timeout))
        return state

    def _prepare(self) -> None:
        """Restore what a reset loses. The work offset comes with one report in ten or so."""
        self._set_modes()
        for _ in range(12):
            if not self._offsets:
                self._await("Idle")

    def _in_work(self, position: float) -> float:
        """From machine coordinates, which outlive a reset, to those that G-code takes."""
        return position - self._unit * self._offset

    def _clear_line(self) -> None:
        """End any half-sent line. A blank line also clears grblHAL's sticky error."""
        self.link.write("\n")
        list(self.link.lines(0.1))

    def _set_modes(self) -> None:
        self._command("G21 G90 G94")

    def _read_settings(self) -> None:
        try:
            lines = self._command("$$")
        except RunError:  # some builds keep their settings elsewhere
            self._clear_line()
            return
        stored = dict(re.findall(r"\$(\d+)=(\d+\.?\d*)", "\n".join(lines)))
        if float(stored.get("13", 0)):
            self._unit = 25.4
        if steps := float(stored.get(str(100 + self._index), 0)):
            self.resolution = 1 / steps

    def _command(self, command: str, travel: float = 0.0) -> list[str]:
        """Send a line and return what came before its `ok`, waiting as long as the axis moves."""
        for line in self.link.lines(0):
            self._sort(line)
        self.link.write(command + "\n")
        replies: list[str] = []
        last, deadline = None, time.monotonic() + self.link.timeout + travel / self.settings.feed
        while time.monotonic() < deadline:
            for line in self.link.lines(_POLL):
                if line == "ok":
                    return replies
                if line.startswith("error"):
                    raise RunError(f"The table's controller refused {command!r}: {_explain(line)}.")
                if (status := self._sort(line)) is None:
                    replies.append(line)
                elif status != last:
                    last, deadline = status, max(deadline, time.monotonic() + self.link.timeout)
            self.link.write("?")
        raise self._stuck(last)

    def _await(self, *states: str) -> Status:
        """Poll until one of `states`, waiting as long as the axis moves."""
        last, deadline = None, time.monotonic() + self.link.timeout
        while time.monotonic() < deadline:
            self.link.write("?")  # a board that is booting drops the request
            status = next(filter(None, map(self._sort, self.link.lines(_POLL))), None)
            if status and status.state in states:
                return status
            if status and status != last:
                last, deadline = status, time.monotonic() + self.link.timeout
            time.sleep(_POLL / 4)
        raise self._stuck(last)

    def _sort(self, line: str) -> Status | None:
        """Raise on an alarm or a reboot, parse a status report, and pass over anything else."""
        if not self._connecting:
            if line.startswith("ALARM"):
                raise RunError(f"The table's controller raised an alarm: {_explain(line)}.")
            if _BANNER.match(line):
                raise self.link.reboot()
        report = _STATUS.fullmatch(line)
        fields = _FIELD.findall(line)
        if not report or not any(name != "WCO" for name, _ in fields):
            return None
        if report[3] != self.separator:
            raise InputError(
                f"The controller on {self.link.name} does not speak {self.settings.driver}. The "
                'drivers are "grbl" for Grbl 1.1 and later, and "horus" for a Ciclop.'
            )
        axes = {name: [float(value) for value in values.split(",")] for name, values in fields}
        if min(map(len, axes.values())) <= self._index:
            raise self.no_such_axis()
        self._offsets[:] = axes.pop("WCO", self._offsets)
        if len(axes) == 2:
            self._offsets[:] = map(operator.sub, axes["MPos"], axes["WPos"], strict=False)
        coordinates = {name: values[self._index] for name, values in axes.items()}
        # Only the substate of a hold matters. grblHAL also numbers others, as in Alarm:11.
        return Status(report[1] + (report[2] or "") * (report[1] == "Hold"), coordinates)

    def _stuck(self, status: Status | None) -> RunError:
        if status is None:
            return self.link.silence()
        return RunError(
            f"The table's controller on {self.link.name} is stuck in the state {status.state} and "
            "does not answer. Release any hold, door or stop switch, or reset it."
        )


def _explain(line: str) -> str:
    return f"{line} ({_MEANINGS[line]})" if line in _MEANINGS else line
