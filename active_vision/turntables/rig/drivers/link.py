"""Lines of text over a serial port, with a deadline on every wait."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import serial

from active_vision.errors import InputError, RunError
from active_vision.turntables.rig.drivers.base import Driver
from active_vision.turntables.rig.settings import TableSettings, public_address

_TICK = 0.02  # the longest that one read blocks


class Link:
    """An open port. It stays open for the whole scan, as opening it reboots many boards."""

    def __init__(self, settings: TableSettings, baud: int) -> None:
        if settings.port is None:
            raise InputError(f"table.port is missing, and the {settings.driver} driver needs it.")
        self.name = public_address(settings.port)
        self.timeout = settings.timeout
        self._received = b""
        remote = settings.port.lower().startswith("rfc2217://")  # its socket has its own deadline
        try:
            self._port = serial.serial_for_url(
                settings.port,
                baudrate=settings.baud or baud,
                timeout=_TICK,
                write_timeout=None if remote else settings.timeout,
                exclusive=True,
            )
        except (OSError, ValueError, NotImplementedError) as error:
            cause = str(error).replace(settings.port, self.name)
            raise InputError(
                f"Cannot open the table's port {self.name} ({cause}). Check table.port and the "
                "cable, close other programs that use it, and on Linux join the dialout group."
            ) from None

    def write(self, text: str) -> None:
        with self._connected():
            self._port.write(text.encode())

    def lines(self, seconds: float) -> Iterator[str]:
        """Yield each line that is waiting or arrives within `seconds`, blank ones apart."""
        deadline = time.monotonic() + seconds
        while True:
            with self._connected():
                self._received += self._port.read(self._port.in_waiting)
            while b"\n" in self._received:
                line, self._received = self._received.split(b"\n", 1)
                if text := line.decode("ascii", "replace").strip():
                    yield text
            if time.monotonic() >= deadline:
                return
            with self._connected():
                self._received += self._port.read(1)

    def ask(self, command: str, seconds: float | None = None) -> str:
        """Send one line and return the next that arrives."""
        self.write(command + "\n")
        for line in self.lines(seconds or self.timeout):
            return line
        raise self.silence()

    def silence(self) -> RunError:
        return RunError(
            f"The table's controller on {self.name} does not answer. Check its power and cable, "
            "table.driver and table.baud, or press its reset button."
        )

    def reboot(self) -> RunError:
        return RunError(
            f"The table's controller on {self.name} rebooted in mid-run and lost its position. "
            "Check its power supply and cable."
        )

    def close(self) -> None:
        self._port.close()

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise RunError(
                f"Lost the table's controller on {self.name}. Check its power and cable."
            ) from error


class SerialDriver(Driver):
    """A driver that talks through `self.link`."""

    baud = 115200  # unless the rig file gives another

    def __init__(self, settings: TableSettings) -> None:
        super().__init__(settings)
        self.link = Link(settings, self.baud)
        try:
            self.connect()
        except BaseException:
            self.link.close()
            raise

    def connect(self) -> None:
        """Wait for the controller to wake, and put it in the modes that `move` needs."""

    def no_such_axis(self) -> InputError:
        axis = self.settings.axis
        return InputError(f"The controller has no {axis} axis. Set table.axis or tilt.axis.")

    def close(self) -> None:
        self.link.close()
