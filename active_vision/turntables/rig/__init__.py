"""A real camera and table. Nothing here imports PyBullet, but for `rehearsal`.

A `Scanner` moves an `Axis` and reads a `Grabber` until it has a `Shot` that can be trusted. The
`Watchdog` judges each shot by the earlier ones, and `Rig` makes a source of views of the two.
A limit that names no source was set by hand, and tried on the simulated rigs of the tests.
"""

from active_vision.turntables.rig.checkup import Checkup, check_rig
from active_vision.turntables.rig.conformance import check_driver
from active_vision.turntables.rig.drivers import Driver, SerialDriver
from active_vision.turntables.rig.settings import TableSettings
from active_vision.turntables.rig.turntable import Rig, open_rig

__all__ = [
    "Checkup",
    "Driver",
    "Rig",
    "SerialDriver",
    "TableSettings",
    "check_driver",
    "check_rig",
    "open_rig",
]
