"""Listing the cameras and serial ports of this computer, and writing a first rig file."""

import json
import sys
from pathlib import Path
from typing import NamedTuple

from serial.tools import list_ports

from active_vision.errors import InputError
from active_vision.turntables.rig.camera import open_capture
from active_vision.turntables.rig.drivers import find_driver

_TEMPLATE = """\
# A rig for active-vision. Test it with `active-vision rig check`, then scan with
# `active-vision explore`. A line that begins with # and names a key shows its default.

[camera]
{cameras}
device = {device}  # an index, a device's path, or a stream's URL
# width = 1280        # the size to ask for; on Linux, by default the camera's largest
# height = 720
# lock = true         # hold exposure, white balance and focus, where the camera allows
# settle = 0.2        # seconds for which the picture must hold still
# lag = 0.0           # seconds of lag to assume at least; up to 3 are found unaided
# timeout = 10.0      # seconds without a frame before the camera counts as lost

[table]
driver = {driver}  # grbl (also grblHAL and FluidNC), marlin, horus, manual, or a plug-in
{ports}
{port}
units_per_degree = 1.0  # `rig check` measures it; a negative value reverses the turn
{baud}
# axis = "X"
# speed = 60.0        # degrees a second
# step = 1.0          # the finest step, in degrees
# run_up = 10.0       # degrees of forward approach; more than the backlash
# timeout = 5.0       # seconds of silence before the controller counts as lost
# unlock = false      # grbl, horus: clear an alarm on connecting
# setup = []          # lines of your own to send on connecting, such as ["$H"] or ["M211 S0"]

# A second axis that tilts the camera or the object goes in a section [tilt]. See the manual.
"""


class Device(NamedTuple):
    address: int | str
    description: str


def list_cameras() -> list[Device]:
    """The cameras that give a picture. Each is opened for a moment."""
    if sys.platform == "linux":
        indices = sorted(int(path.name[5:]) for path in Path("/dev").glob("video[0-9]*"))
    else:
        indices = list(range(4))
    cameras = []
    for index in indices:
        capture = open_capture(index, timeout=5.0)
        good, picture = capture.read()
        capture.release()
        if good:
            cameras.append(Device(index, f"{picture.shape[1]} x {picture.shape[0]}"))
    return cameras


def list_serial_ports() -> list[Device]:
    """The serial ports, USB ones first. None is opened, as that reboots many boards."""
    ports = sorted(list_ports.comports(), key=lambda port: (port.vid is None, port.device))
    return [Device(port.device, port.description) for port in ports]


def write_rig_file(
    path: Path, driver: str, cameras: list[Device], ports: list[Device], baud: int | None = None
) -> None:
    """Write a commented rig file that names the first camera and port. Nothing is overwritten."""

    def listed(kind: str, devices: list[Device]) -> str:
        lines = [f"# Found {_toml(d.address)}: {' '.join(d.description.split())}" for d in devices]
        return "\n".join(lines) or f"# No {kind} was found."

    port = f"port = {_toml(ports[0].address if ports else '/dev/ttyUSB0')}"
    text = _TEMPLATE.format(
        cameras=listed("camera", cameras),
        device=_toml(cameras[0].address if cameras else 0),
        driver=_toml(driver),
        baud=f"baud = {baud}" if baud else "# baud = 115200       # marlin: 250000",
        ports=listed("serial port", ports),
        port=f"# {port}" if find_driver(driver).by_hand else port,
    )
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise InputError(f"{path} exists, and is not overwritten. Name another file.") from None
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Name another file.") from error


def _toml(value: int | str) -> str:
    return json.dumps(value, ensure_ascii=False)
