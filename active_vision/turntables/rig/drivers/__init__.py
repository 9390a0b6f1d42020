"""The drivers of tables: ours, one to a file, and those that other packages register."""

from importlib.metadata import entry_points

from active_vision.errors import InputError
from active_vision.turntables.rig.drivers.base import Driver
from active_vision.turntables.rig.drivers.grbl import Grbl
from active_vision.turntables.rig.drivers.horus import Horus
from active_vision.turntables.rig.drivers.link import SerialDriver
from active_vision.turntables.rig.drivers.manual import Manual
from active_vision.turntables.rig.drivers.marlin import Marlin

__all__ = ["Driver", "SerialDriver", "find_driver"]

GROUP = "active_vision.drivers"
_BUILT_IN = {driver.__name__.lower(): driver for driver in (Grbl, Marlin, Horus, Manual)}


def find_driver(name: str) -> type[Driver]:
    if name.lower() in _BUILT_IN:
        return _BUILT_IN[name.lower()]
    plug_ins = {point.name: point for point in entry_points(group=GROUP)}
    if name not in plug_ins:
        raise InputError(
            f"There is no table.driver {name!r}. Choose from {', '.join([*_BUILT_IN, *plug_ins])} "
            "(grbl also drives grblHAL and FluidNC), or install the package that provides it."
        )
    point = plug_ins[name]
    try:
        driver = point.load()
    except Exception as error:
        raise InputError(f"The driver {point.value} failed to load: {error!r}.") from error
    if not (isinstance(driver, type) and issubclass(driver, Driver)):
        raise InputError(f"The driver {point.value} must be a subclass of Driver.")
    return driver
