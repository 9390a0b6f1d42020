"""Grbl 1.1 and its relatives, as far as a turntable uses them: two axes, and no jogging."""

import re

from active_vision.turntables.rig.rehearsal.firmware import Firmware, Work
from active_vision.turntables.rig.rehearsal.motor import STEPS_PER_DEGREE, Motor

_BRAKING = 0.1  # seconds
_WORD = re.compile(r"([A-Z])([-+]?(?:\d+\.?\d*|\.\d+))")
_ERRORS = {
    "letter": "1", "number": "2", "setting": "3", "homing": "5", "busy": "8", "locked": "9",
    "limits": "10", "long": "11", "command": "20", "word": "20", "feed": "22", "M": "23",
}  # fmt: skip


class RefusedError(Exception):
    """A line is answered with the error of this name."""


class GrblFirmware(Firmware):
    banner = "Grbl 1.1h ['$' for help]"
    build: tuple[str, ...] = ("[VER:1.1h.20190830:]", "[OPT:V,15,128]")
    locked = "[MSG:'$H'|'$X' to unlock]"
    unlocked = "[MSG:Caution: Unlocked]"
    reset_alarm = "ALARM:3"
    holding, held = "Hold:1", "Hold:0"
    errors = _ERRORS
    codes = frozenset({"G0", "G1", "G4", "G21", "G90", "G91", "G92", "G94"})
    letters, longest_line = "GMXYZFP", 79
    feed_time = 60.0  # seconds in the unit of F

    _hold: float | None  # when the braking ends
    _feed: float
    _relative: bool

    def __init__(self, motor: Motor) -> None:
        # As on a board that has been set up for a turntable: the switches, then the motors.
        self.stored = {10: 1.0, 13: 0.0, 20: 0.0, 22: 0.0}
        self.stored |= {100: STEPS_PER_DEGREE, 101: STEPS_PER_DEGREE, 110: 1e6, 120: 180}
        super().__init__(motor)

    def power_up(self) -> None:
        super().power_up()
        self.alarm = bool(self.stored[22])
        self._start()

    def raise_alarm(self, code: int) -> None:
        """Trip a limit, after which nothing is answered until a reset."""
        self.halt()
        self.say(f"ALARM:{code}", "[MSG:Reset to continue]")
        self.alarm = self.mute = True

    def interrupt(self, character: str) -> bool:
        if character == "\x18":
            self._reset()
        elif self.mute:
            pass
        elif character == "?":
            self.say(self.status())
        elif character == "!" and self._hold is None and not self.alarm:
            self._hold = self.clock() + (_BRAKING if self.moving else 0.0)
            self.halt()
        elif character == "~" and self._hold is not None:
            self._hold = None
            self.resume()
        else:
            return character in "!~"
        return True

    def resume(self) -> None:
        for axis in self.axes.values():
            axis.drive(axis.planned, self._speed)

    @property
    def state(self) -> str:
        if self.alarm:
            return "Alarm"
        if self._hold is not None:
            return self.holding if self.clock() < self._hold else self.held
        return "Run" if self.moving else "Idle"

    def status(self) -> str:
        def field(name: str, values: list[float]) -> str:
            shown = (f"{v / 25.4:.4f}" if self.stored[13] else f"{v:.3f}" for v in [*values, 0])
            return f"{name}:{','.join(shown)}"

        axes = self.axes.values()
        position = field("WPos", [axis.position - axis.offset for axis in axes])
        if int(self.stored[10]) & 1:
            position = field("MPos", [axis.position for axis in axes])
        fields = [self.state, position, f"FS:{60 * self._speed * self.moving:.0f},0"]
        if self._reports % 10 == 0:
            fields.append(field("WCO", [axis.offset for axis in axes]))
        self._reports += 1
        return f"<{'|'.join(fields)}>"

    def execute(self, line: str) -> Work:
        while self._hold is not None:
            yield
        try:
            yield from self.interpret(line.replace(" ", "").upper())
        except RefusedError as refusal:
            self.say(f"error:{self.errors[refusal.args[0]]}")
        else:
            self.say("ok")

    def interpret(self, line: str) -> Work:
        if line.startswith("$"):
            self._system(line[1:])
        elif line:
            if self.alarm:
                raise RefusedError("locked")
            yield from self.obey(*self._parse(line))

    def obey(self, codes: set[str], values: dict[str, float]) -> Work:
        feed = values.get("F", self._feed)
        if "G1" in codes and self.named(values) and not feed:
            raise RefusedError("feed")
        self._feed = feed
        self._relative = "G91" in codes or (self._relative and "G90" not in codes)
        if "G4" in codes or self.named(values):
            yield from self.finish_motion()
        for axis, value in self.named(values):
            if "G92" in codes:
                axis.offset, self._reports = axis.planned - value, 0
                continue
            target = value + (axis.planned if self._relative else axis.offset)
            while self.breaks_limits(target):
                self.raise_alarm(2)
                yield
            self._speed = min(feed or self.stored[110], self.stored[110]) / self.feed_time
            axis.drive(target, self._speed)

    def finish_motion(self) -> Work:
        while self.moving or self._hold is not None:
            yield

    def breaks_limits(self, target: float) -> bool:
        return bool(self.stored[20]) and not -200 <= target <= 0

    def setting_lines(self) -> list[str]:
        return [
            f"${key}={value:.3f}" if key >= 100 else f"${key}={value:.0f}"
            for key, value in self.stored.items()
        ]

    def after_reset(self, was_busy: bool) -> None:
        for axis in self.axes.values():
            axis.offset = 0.0
        if was_busy:
            self.say("ok")

    def _parse(self, line: str) -> tuple[set[str], dict[str, float]]:
        if len(line) > self.longest_line:
            raise RefusedError("long")
        if rest := _WORD.sub("", line):
            raise RefusedError("number" if rest[0].isalpha() else "letter")
        codes, values = set(), {}
        for letter, number in _WORD.findall(line):
            if letter not in self.letters:
                raise RefusedError("word")
            if letter not in "GM":
                values[letter] = float(number)
            elif (code := f"{letter}{float(number):g}") in self.codes:
                codes.add(code)
            else:
                raise RefusedError("M" if letter == "M" and float(number) > 255 else "command")
        return codes, values

    def _system(self, line: str) -> None:
        if line == "X":
            if self.alarm:
                self.say(self.unlocked)
            self.alarm = False
        elif self.moving:
            raise RefusedError("busy")
        elif line in ("$", "I"):
            self.say(*(self.build if line == "I" else self.setting_lines()))
        elif line == "H":
            raise RefusedError("homing")
        else:
            self._store(line)

    def _store(self, line: str) -> None:
        setting = re.fullmatch(r"(\d+)=(\d+\.?\d*)", line)
        if not setting or int(setting[1]) not in self.stored:
            raise RefusedError("setting")
        if line == "20=1" and not self.stored[22]:
            raise RefusedError("limits")
        self.stored[int(setting[1])], self._reports = float(setting[2]), 0
        for number, axis in enumerate(self.axes.values(), 100):
            axis.steps_per_unit = self.stored[number]

    def _reset(self) -> None:
        if self.state in ("Run", self.holding):
            self.alarm = True
            self.say(self.reset_alarm)
        self.halt()
        self.mute = False
        self.after_reset(self.forget())
        self._start()

    def _start(self) -> None:
        for axis in self.axes.values():
            axis.planned = axis.position
        self._feed, self._speed, self._relative, self._reports = 0.0, 1.0, False, 0
        self._hold = None
        self.say("", self.banner, *[self.locked] * self.alarm)


class GrblHalFirmware(GrblFirmware):
    banner = "GrblHAL 1.1f ['$' or '$HELP' for help]"
    build = ("[VER:1.1f.20260817:]", "[FIRMWARE:grblHAL]")
    errors = _ERRORS | {"setting": "53", "word": "36", "M": "20"}
    longest_line = 255
    line_ends = "\n"
    _sticky: RefusedError | None = None

    def interpret(self, line: str) -> Work:
        if line and self._sticky and not line.startswith("$"):
            raise self._sticky
        try:
            self._sticky = None
            yield from super().interpret(line)
        except RefusedError as refusal:
            self._sticky = refusal
            raise

    def resume(self) -> None:
        self.say("[MSG:]")
        super().resume()

    def status(self) -> str:
        return super().status().replace("|FS", "|Bf:100,1023|FS")

    def breaks_limits(self, target: float) -> bool:
        return False  # an axis that was never homed has none

    def after_reset(self, was_busy: bool) -> None:
        self._sticky = None  # but the work offset survives


class HorusFirmware(GrblFirmware):
    banner = "Horus 0.2 ['$' for help]"
    build = ("[0.2:]",)
    locked = "['$H'|'$X' to unlock]"
    unlocked = "[Caution: Unlocked]"
    reset_alarm = "ALARM: Abort during cycle"
    holding, held = "Hold", "Queue"
    errors = dict.fromkeys(_ERRORS, " Unsupported command")
    errors |= {"feed": " Undefined feed rate", "locked": " Alarm lock"}
    codes = frozenset({"G1", "G50", "M17", "M18"})
    letters = "GMXF"
    feed_time = 1.0

    def enqueue(self, line: str) -> None:
        if line:
            super().enqueue(line)

    def status(self) -> str:
        axes = f"{self.axes['X'].position:.3f},0.000,0.000"
        return f"<{self.state},MPos:{axes},WPos:{axes}>"

    def obey(self, codes: set[str], values: dict[str, float]) -> Work:
        if "G50" in codes:
            self.axes["X"].set_zero()
        yield from super().obey(codes, values)
        yield from self.finish_motion()

    def setting_lines(self) -> list[str]:
        return ["$13=0 (report inches, bool)", f"$100={self.stored[100]:.3f} (x, step/deg)"]
