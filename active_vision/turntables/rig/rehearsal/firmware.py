"""What the simulated controllers share: a line buffer, and commands that take time."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator

from active_vision.turntables.rig.rehearsal.motor import Motor

Work = Iterator[None]  # a command in progress, which yields while it must wait


class Firmware(ABC):
    """Bytes in by `receive`, bytes out by `poll`. It does no input or output of its own."""

    newline = "\r\n"
    line_ends = "\r\n"

    def __init__(self, motor: Motor) -> None:
        self.clock = motor.clock
        self.axes = {"X": motor, "Y": Motor(motor.clock)}
        self._typed = ""
        self._lines: deque[str] = deque()
        self._work: Work | None = None
        self._said: list[str] = []
        self.power_up()

    def power_up(self) -> None:
        """Start, or reboot: the motors stop, and their positions are forgotten."""
        self.halt()
        for axis in self.axes.values():
            axis.set_zero()
            axis.offset = 0.0
        self.mute = False
        self.forget()

    @abstractmethod
    def execute(self, line: str) -> Work:
        """Carry out one line."""

    def interrupt(self, character: str) -> bool:
        """Act on a real-time command. False if the character is none."""
        return False

    def receive(self, data: bytes) -> None:
        for character in data.decode("latin-1"):
            if self.interrupt(character):
                continue
            if character in self.line_ends:
                self.enqueue(self._typed.strip())
                self._typed = ""
            else:
                self._typed += character

    def enqueue(self, line: str) -> None:
        self._lines.append(line)

    def poll(self) -> bytes:
        """Work as far as the clock allows, and give what there is to send."""
        while not self.mute and (self._work or self._lines):
            self._work = self._work or self.execute(self._lines.popleft())
            if next(self._work, "done") is None:
                break
            self._work = None
        said, self._said = self._said, []
        return "".join(line + self.newline for line in said).encode("latin-1")

    def say(self, *lines: str) -> None:
        self._said += lines

    def forget(self) -> bool:
        """Drop all input. Tells whether a command was in progress."""
        busy, self._work, self._typed = self._work is not None, None, ""
        self._lines.clear()
        return busy

    @property
    def moving(self) -> bool:
        return any(axis.moving for axis in self.axes.values())

    def halt(self) -> None:
        for axis in self.axes.values():
            axis.halt()

    def named(self, values: dict[str, float]) -> list[tuple[Motor, float]]:
        """The axes that a line names, each with its number."""
        return [(axis, values[name]) for name, axis in self.axes.items() if name in values]
