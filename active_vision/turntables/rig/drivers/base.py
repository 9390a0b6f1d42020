"""What the rig asks of a motor's controller."""

import math
from abc import ABC, abstractmethod

from active_vision.errors import InputError
from active_vision.turntables.rig.settings import TableSettings


class Driver(ABC):
    """Moves one axis. Positions are in the controller's own units, and are never wrapped.

    The constructor connects and must not move the table. A method that fails raises `RunError`.
    Degrees, the side of approach, checking the position and Ctrl-C are the caller's business.
    """

    resolution: float = 0.0  # one motor step in the controller's units; 0 if unknown
    by_hand: bool = False  # True if a person turns the table
    bounds = (-math.inf, math.inf)  # set by the caller, for a driver that adds moves of its own

    def __init__(self, settings: TableSettings) -> None:
        self.settings = settings

    @abstractmethod
    def position(self) -> float:
        """Where the controller says that the axis is."""

    @abstractmethod
    def move(self, target: float) -> None:
        """Go to an absolute position, and return only when the motion has ended."""

    @abstractmethod
    def stop(self) -> None:
        """Halt a move that was interrupted."""

    def second_axis(self, settings: TableSettings) -> Driver:
        """A driver for `settings.axis` that shares this one's connection, and is never closed."""
        raise InputError(f"The {settings.driver} driver has no second axis. Leave out [tilt].")

    def close(self) -> None:  # noqa: B027
        """Let go of the controller."""
