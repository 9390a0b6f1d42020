"""A test that any driver can be put through."""

import time
from collections.abc import Callable

from active_vision.errors import RunError
from active_vision.turntables.rig.axis import Axis
from active_vision.turntables.rig.drivers import Driver


def check_driver(driver: Driver, true_angle: Callable[[], float] | None = None) -> None:
    """Turn the table a little more than once, and raise `AssertionError` at the first fault.

    `true_angle` returns the platter's real angle in degrees, not wrapped, from a simulator or an
    encoder. Without it the driver's own word is taken, and only the time that a move takes can
    show that it returned early.
    """
    table = Axis(driver)
    measure = true_angle or (lambda: table.angle)
    origin = measure()

    def visit(target: float, rule: str) -> None:
        try:
            table.move(target)
        except RunError as error:
            raise AssertionError(f"{rule} {error}") from error
        if not abs((reached := measure() - origin) - target) <= 0.25 + table.resolution:
            raise AssertionError(f"{rule} Sent to {target:g}, the table is at {reached:.2f}.")

    began = time.monotonic()
    visit(90, "A move must return when the motion has ended at its target.")
    if true_angle is None and time.monotonic() - began < 45 / driver.settings.speed:
        raise AssertionError("A move returned sooner than table.speed allows. Wait for its end.")
    visit(90, "Targets must be absolute.")
    visit(-20.5, "Targets may lie behind, below zero, and between whole degrees.")
    for small in range(1, 41):
        visit(-20.5 + 0.7 * small, "Small moves must be made, and their rounding must not add up.")
    visit(400, "Positions must not wrap at 360 degrees.")
    driver.stop()
    visit(360, "The driver must still work, and keep its position, after a stop.")
