"""Marlin 2.1, as far as a turntable uses it: the X and Y axes."""

import re

from active_vision.turntables.rig.rehearsal.firmware import Firmware, Work
from active_vision.turntables.rig.rehearsal.motor import Motor

_BED = 200.0
_SHORTEST_MOVE = 6  # steps
_KEEP_ALIVE = 2.0  # seconds


class MarlinFirmware(Firmware):
    newline = "\n"

    def power_up(self) -> None:
        super().power_up()
        self.homed = False
        self._soft_endstops = True
        self._steps = dict.fromkeys(self.axes.values(), 0)  # planned, and without moves put off
        self._feed = 1500.0
        self.say("start", "PowerUp", "Marlin 2.1.1")

    def enqueue(self, line: str) -> None:
        if line == "M410":  # acts on arrival, even while another command waits
            self.halt()
            for axis in self.axes.values():
                self._steps[axis], axis.planned = axis.count, axis.position
        if line:
            super().enqueue(line)

    def execute(self, line: str) -> Work:
        code = line.split()[0]
        values = {k: float(v) for k, v in re.findall(r" ([A-Z])(-?\d+\.?\d*)", line)}
        if code in ("G0", "G1"):
            self._feed = values.get("F") or self._feed
            if self.named(values):
                yield from self._finish_motion()
            for axis, value in self.named(values):
                self._move(axis, value + axis.offset)
        elif code in ("M400", "G4"):
            yield from self._finish_motion()
        elif code in ("M114", "G92", "G28"):
            if code == "G92":
                for axis, value in self.named(values):
                    axis.offset = axis.planned - value
            elif code == "G28":  # as if each switch were where its axis stands
                for axis in self.axes.values():
                    axis.set_zero()
                    self._steps[axis], self.homed = 0, True
            x, y = (axis.planned - axis.offset for axis in self.axes.values())
            count = "Count X:{} Y:{} Z:0".format(*self._steps.values())
            self.say(f"X:{x:.2f} Y:{y:.2f} Z:0.00 E:0.00 {count}")
        elif code == "M115":
            self.say("FIRMWARE_NAME:Marlin 2.1.1 PROTOCOL_VERSION:1.0", "Cap:EMERGENCY_PARSER:0")
        elif code == "M92":
            for axis, value in self.named(values):
                axis.steps_per_unit = value or axis.steps_per_unit
        elif code == "M211":
            self._soft_endstops = bool(values.get("S", self._soft_endstops))
        elif code == "M112":
            self.halt()
            self.say("echo:M112 Shutdown", "Error:Printer halted. kill() called!")
            self.mute = True
            return
        elif code not in ("G21", "G90", "M17", "M18", "M201", "M410"):
            self.say(f'echo:Unknown command: "{line}"')
        self.say("ok")

    def _move(self, axis: Motor, target: float) -> None:
        if self.homed and self._soft_endstops:
            target = min(max(target, 0.0), _BED)
        axis.planned, steps = target, round(target * axis.steps_per_unit)
        if abs(steps - self._steps[axis]) >= _SHORTEST_MOVE:
            self._steps[axis] = steps
            axis.drive(target, self._feed / 60)

    def _finish_motion(self) -> Work:
        due = self.clock() + _KEEP_ALIVE
        while self.moving:
            if self.clock() >= due:
                self.say("echo:busy: processing")
                due += _KEEP_ALIVE
            yield
