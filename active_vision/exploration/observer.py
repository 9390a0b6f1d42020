"""Looking at a turntable, and turning its views into vectors."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from active_vision.errors import InputError
from active_vision.exploration.journal import Journal
from active_vision.exploration.records import Observation, Vector
from active_vision.imaging.pictures import Image
from active_vision.turntables import Pose, Turntable, View

Features = Callable[[Image], ArrayLike]


def observation(table: Turntable, view: View) -> Observation:
    origin: dict[str, Any] = {
        "file": view.path and view.path.name,
        "frame": view.frame,
        "time": view.time,
    }
    image = table.working_image(view)
    image.flags.writeable = False  # users' policies and features share it with the report
    origin = {key: value for key, value in origin.items() if value is not None}
    return Observation(float(view.angle), float(view.elevation), image, origin)


def capture_at(table: Turntable, pose: Pose) -> View:
    return table.capture(pose.angle, pose.elevation if table.tilts else None)


class TableObserver:
    """Gives the journal's entries while they last, and new views of the table from then on."""

    def __init__(
        self, table: Turntable, features: Features | None, journal: Journal | None = None
    ) -> None:
        self.table, self.features, self.journal = table, features, journal
        self.view: View | None = None  # the latest, unless it was replayed
        self._count = 0

    def __call__(self, pose: Pose) -> tuple[Observation, Vector]:
        if self.journal and self._count < len(self.journal.entries):
            asked, seen = self.journal.entries[self._count]
            if not all(map(math.isclose, asked, pose)):
                raise InputError(
                    f"{self.journal.folder} looked at {asked.angle:g} degrees where the policy "
                    f"now asks for {pose.angle:g}, so it cannot be resumed. Start a new run."
                )
        else:
            self.view = capture_at(self.table, pose)
            seen = observation(self.table, self.view)
            if self.journal:
                self.journal.append(pose, seen, self.view, self.table.repeatable)
        self._count += 1
        return seen, self.vector(seen.image)

    def vector(self, image: Image) -> Vector:
        values = image if self.features is None else self.features(image)
        return np.array(values, dtype=np.float64).ravel()
