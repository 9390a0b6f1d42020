"""A camera and a table, joined into a source of views."""

import logging
import math
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from active_vision.errors import InputError
from active_vision.geometry import Pose
from active_vision.imaging.crop import check_crop, choose_crop
from active_vision.imaging.exposure import match_exposure
from active_vision.imaging.pictures import Image, Picture, working_image
from active_vision.turntables.options import SourceOptions
from active_vision.turntables.protocol import Turntable
from active_vision.turntables.rig.axis import Axis
from active_vision.turntables.rig.camera import Grabber
from active_vision.turntables.rig.comparison import thumbnail
from active_vision.turntables.rig.drivers import find_driver
from active_vision.turntables.rig.scale import refuse_extra_turns
from active_vision.turntables.rig.scanner import Scanner, Shot
from active_vision.turntables.rig.search import count_true, find_offset
from active_vision.turntables.rig.settings import RigSettings
from active_vision.turntables.rig.watchdog import Watchdog
from active_vision.turntables.settings import read_settings
from active_vision.turntables.view import View

_CROP_SEARCH_SIZE = 320


class Rig(Turntable):
    """A real turntable. It first moves at the first capture, unless it must find the crop."""

    repeatable = False

    def __init__(
        self,
        settings: RigSettings,
        options: SourceOptions,
        name: str = "rig",
        record: Path | None = None,
    ) -> None:
        """`record` is the file that remembers the settings with which `rig check` last passed."""
        self.name, self.size, self.color = name, options.size, options.color
        self.settings = settings
        self._reference: Image | None = None  # every working image gets this one's brightness
        with ExitStack() as stack:
            driver = find_driver(settings.table.driver)(settings.table)
            stack.callback(driver.close)
            camera = Grabber(settings.camera, lambda picture: thumbnail(self._reduce(picture)))
            stack.callback(camera.close)
            self.by_hand = driver.by_hand
            self.table = Axis(driver)
            self._record, self._fingerprint = record, settings.fingerprint(driver.resolution)
            self.step = max(options.step or settings.table.step, self.table.resolution)
            self.scanner = Scanner(camera, self.table, expect_motion=not options.featureless)
            if options.crop == "auto":
                self.scanner.measure_noise(self._reduce)
                Watchdog(self.scanner, options.featureless).start()
            height, width = camera.picture.shape[:2]
            self.crop = choose_crop(options.crop, (width, height), 360, self._glance)
            self.noise = self.scanner.measure_noise(self._reduce)
            self.watchdog = Watchdog(self.scanner, options.featureless)
            self._hardware = stack.pop_all()

    def capture(self, angle: float, elevation: float | None = None) -> View:
        if elevation not in (None, self.elevation):
            raise InputError(f"{self.name} has one elevation; its camera does not move.")
        if not math.isfinite(angle):
            raise InputError(f"The angle is {angle}; give a finite number of degrees.")
        self.watchdog.start()
        self.watchdog.capture(self.table.unwrap(angle))
        return View(self.scanner.picture, round(self.table.angle % 360, 3) % 360, self.elevation)

    def working_image(self, view: View) -> Image:
        image = self._reduce(view.picture)
        if self._reference is None:
            self._reference = image
            return image
        return match_exposure(image, self._reference)

    def resume(self, poses: Sequence[Pose], images: Sequence[Image]) -> int:
        """Find the table's angle from the pictures, and tell how many of them were true."""
        height, width = self.scanner.picture.shape[:2]
        self.crop = self.crop and check_crop(self.crop, (width, height))
        if self._reduce(self.scanner.picture).shape != images[0].shape:
            raise InputError("The camera's pictures have another shape than when the run began.")
        self.scanner.measure_noise(self._reduce)  # the run's own crop may have been restored
        self._reference = images[0]
        thumbnails = (self.scanner.masked(thumbnail(image)) for image in images)
        earlier = [Shot(pose.angle, seen) for pose, seen in zip(poses, thumbnails, strict=True)]
        self.watchdog.start()
        if self.watchdog.landmarks or not self.watchdog.featureless:
            # A calm at the end may be the very fault that stopped the scan.
            while earlier[1:] and not self.scanner.differ(
                earlier[-1].thumbnail, earlier[-2].thumbnail
            ):
                earlier.pop()
        if self.by_hand:  # the person's dial still shows the angle
            self.watchdog.carry_on(0.0, earlier)
            self.watchdog.test(earlier[-1])
            return len(earlier)
        offset = find_offset(self.scanner, earlier)
        self.table.rename(offset)
        kept = count_true(self.scanner, earlier)
        self.watchdog.carry_on(offset, earlier[:kept])
        if kept < len(poses):
            logging.getLogger(__name__).warning(
                "Kept the first %d of %d captures. The others could not be confirmed, and will be "
                "taken again.",
                kept,
                len(poses),
            )
        return kept

    def confirm(self) -> None:
        self.watchdog.confirm()
        if self.by_hand:
            self.notes = ("The table was turned by hand, so its angles are taken on trust.",)
        elif not self.checked:
            if self.watchdog.landmarks:
                refuse_extra_turns(self.watchdog)
            self.notes = (
                "This rig has never passed `rig check` with these settings. The pictures of a "
                "plain or symmetric object cannot show that its angles are right.",
            )

    @property
    def checked(self) -> bool:
        """Whether the last `rig check` passed, and had these settings."""
        record = self._record
        return bool(
            record and record.is_file() and self._fingerprint.encode() in record.read_bytes()
        )

    def record_check(self, passed: bool) -> None:
        if self._record and passed:
            self._record.write_text(f"rig check passed, format 1: {self._fingerprint}\n")
        elif self._record:
            self._record.unlink(missing_ok=True)

    def describe(self) -> dict[str, Any]:
        return super().describe() | {
            "kind": "rig",
            "camera": self.scanner.camera.name,
            "driver": self.settings.table.driver,
            "units_per_degree": self.settings.table.units_per_degree,
            "crop": self.crop,
            "featureless": self.watchdog.featureless,
        }

    def close(self) -> None:
        self._hardware.close()

    def _reduce(self, picture: Picture) -> Image:
        return super().working_image(View(picture, 0.0))

    def _glance(self, angle: int) -> Image:
        self.scanner.look(self.table.unwrap(angle))
        return working_image(self.scanner.picture, _CROP_SEARCH_SIZE, color=True)


def open_rig(path: Path, options: SourceOptions) -> Rig:
    """Connect to the camera and the table that a rig file names, and measure the noise."""
    settings = read_settings(path, RigSettings)
    try:
        return Rig(settings, options, path.stem, path.with_suffix(".checked"))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
