"""A simulated controller on a pseudo-terminal and a simulated camera, running together."""

import math
import os
import select
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self, cast

from active_vision.errors import InputError
from active_vision.imaging.pictures import DEFAULT_SIZE, Picture
from active_vision.storage import PathLike
from active_vision.turntables.rig.discovery import Device, write_rig_file
from active_vision.turntables.rig.rehearsal.firmware import Firmware
from active_vision.turntables.rig.rehearsal.grbl import GrblFirmware, GrblHalFirmware, HorusFirmware
from active_vision.turntables.rig.rehearsal.marlin import MarlinFirmware
from active_vision.turntables.rig.rehearsal.motor import Motor, Platter
from active_vision.turntables.rig.rehearsal.webcam import Webcam
from active_vision.turntables.simulated import SimulatedTurntable
from active_vision.turntables.simulated.scene import Sensor
from active_vision.turntables.simulated.sensor import SensorNoise
from active_vision.turntables.sources import open_source, source_kind

DIALECTS: dict[str, type[Firmware]] = {
    "grbl": GrblFirmware,
    "grblhal": GrblHalFirmware,
    "marlin": MarlinFirmware,
    "horus": HorusFirmware,
}


@dataclass(frozen=True)
class Faults:
    lag: int = 0  # frames
    noise: float = 0.0  # root mean square in each pixel, as a fraction of full scale
    drift: float = 0.0  # how far the brightness swings each way, as a fraction of it
    backlash: float = 0.0  # degrees
    vibration: float = 0.0  # degrees by which the platter rings after a move
    jam: float | None = None  # the angle, not wrapped, at which the platter sticks
    gear: float = 1.0  # turns of the motor for one of the platter
    tilt_jam: float | None = None  # the elevation at which the tilt axis sticks as it rises
    tilt_gear: float = 1.0

    def __post_init__(self) -> None:
        limits = {
            "lag": (0, 300), "noise": (0, 0.5), "drift": (0, 0.5), "backlash": (0, 45),
            "vibration": (0, 45), "jam": (0, 1e6), "gear": (0.01, 100),
            "tilt_jam": (-90, 90), "tilt_gear": (0.01, 100),
        }  # fmt: skip
        for name, (low, high) in limits.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise InputError(f"{name} is {value}; give {low:g} to {high:g}.")


class Rehearsal:
    """A rig with no hardware. Use it in a `with` block.

    `picture` gives the view at an angle. With `tilt`, the lowest and the highest elevation of a
    second axis, it takes the elevation too. That axis starts as near to level as it can.
    """

    def __init__(
        self,
        picture: Callable[..., Picture],
        dialect: str = "grbl",
        faults: Faults | None = None,
        frame_rate: float = 30.0,
        tilt: Sequence[float] | None = None,
    ) -> None:
        if dialect not in DIALECTS:
            raise InputError(f"There is no dialect {dialect!r}. Choose from {', '.join(DIALECTS)}.")
        if os.name != "posix":
            raise InputError("A simulated rig needs a pseudo-terminal: use Linux, macOS or WSL.")
        if tilt is not None and dialect == "horus":
            raise InputError("A Ciclop has one axis. Choose another driver to tilt.")
        if tilt is not None and not (len(tilt) == 2 and -90 <= tilt[0] <= tilt[1] - 10 <= 80):
            raise InputError(
                "Give the tilt as two elevations within 90 degrees of level, the second at "
                "least 10 above the first."
            )
        import tty

        faults, self.driver = faults or Faults(), dialect.removesuffix("hal")
        self.firmware = DIALECTS[dialect](Motor())
        motor, second = self.firmware.axes.values()
        self.tilt, self._start = tilt, min(max(0.0, tilt[0]), tilt[1]) if tilt else 0.0
        slack = faults.backlash, faults.vibration
        self.platter = Platter(motor, faults.gear, *slack, faults.jam)
        self.arm = Platter(second, faults.tilt_gear, *slack, faults.tilt_jam, self._start)
        self.lock = threading.Lock()  # hold it to meddle with the firmware
        self.heard = bytearray()  # the last bytes that the host sent
        self._picture = lru_cache(maxsize=64)(picture)
        self.webcam = Webcam(self._scene, faults.lag, faults.noise, faults.drift)
        self._line, self._terminal = os.openpty()
        tty.setraw(self._terminal)
        os.set_blocking(self._line, False)
        self.port = os.ttyname(self._terminal)
        self._closing = threading.Event()
        self._threads = [
            threading.Thread(target=self._control, daemon=True),
            threading.Thread(target=self._film, args=(1 / frame_rate,), daemon=True),
        ]
        for thread in self._threads:
            thread.start()

    def true_angle(self) -> float:
        """Where the platter really is, not wrapped."""
        with self.lock:
            self.platter.follow()
            return self.platter.angle

    def write_rig_file(self, path: PathLike) -> Path:
        camera, port = Device(self.webcam.url, "simulated"), Device(self.port, "simulated")
        # A pseudo-terminal may take only the standard rates, and Marlin's is not one of them.
        write_rig_file(Path(path), self.driver, [camera], [port], baud=115200)
        if self.tilt:
            low, high = map(float, self.tilt)
            with Path(path).open("a", encoding="utf-8") as file:
                file.write(f"\n[tilt]\nlow = {low}\nhigh = {high}\nstart = {self._start}\n")
        return Path(path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._closing.set()
        for thread in self._threads:
            thread.join()
        self.webcam.close()
        os.close(self._line)
        os.close(self._terminal)

    def _scene(self) -> Picture:
        with self.lock:
            self._follow()
            angle, elevation = self.platter.shaken_angle(), self.arm.shaken_angle()
        pose = round(angle, 2) % 360, min(max(round(elevation, 2), -90), 90)
        return self._picture(*pose) if self.tilt else self._picture(pose[0])

    def _follow(self) -> None:
        self.platter.follow()
        self.arm.follow()

    def _control(self) -> None:
        motors = self.platter.motor, self.arm.motor
        while not self._closing.is_set():
            wait = min([0.02, *(motor.ends - motor.clock() for motor in motors if motor.moving)])
            asked = select.select([self._line], [], [], max(wait, 0.0))[0]
            with self.lock, suppress(BlockingIOError):  # a full line drops bytes, like a real one
                self._follow()
                if asked:
                    data = os.read(self._line, 1024)
                    self.heard = self.heard[-100_000:] + data
                    self.firmware.receive(data)
                os.write(self._line, self.firmware.poll())

    def _film(self, interval: float) -> None:
        while not self._closing.wait(interval - math.fmod(time.monotonic(), interval)):
            self.webcam.expose()


@contextmanager
def rehearse(
    source: PathLike = "duck",
    dialect: str = "grbl",
    faults: Faults | None = None,
    size: int = DEFAULT_SIZE,
    tilt: Sequence[float] | None = None,
) -> Iterator[Rehearsal]:
    """Run a simulated rig on a PyBullet scene or a mesh, filmed at twice `size`."""
    if source_kind(source) not in ("scene", "mesh"):
        raise InputError(f"{source} cannot be filmed from every angle. Give a scene or a mesh.")
    with open_source(source, size=size) as scene:
        # A scene's own noise is the same whenever a pose recurs. The webcam adds the real kind.
        cast(SimulatedTurntable, scene).sensor = SensorNoise(Sensor(noise=0))
        with Rehearsal(
            lambda *pose: scene.capture(*pose).picture, dialect, faults, tilt=tilt
        ) as rig:
            yield rig
