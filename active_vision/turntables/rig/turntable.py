"""A camera and a table, joined into a source of views."""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from active_vision.errors import ActiveVisionError, InputError, RunError
from active_vision.geometry import Pose, ViewSpace
from active_vision.imaging.crop import GLANCE_SIZE, check_crop, choose_crop
from active_vision.imaging.exposure import exposure_change, match_exposure
from active_vision.imaging.pictures import Crop, Image, Picture, working_image
from active_vision.turntables.options import SourceOptions
from active_vision.turntables.protocol import Turntable
from active_vision.turntables.rig.axis import Axis, TiltAxis
from active_vision.turntables.rig.camera import Grabber
from active_vision.turntables.rig.comparison import Shot, thumbnail
from active_vision.turntables.rig.drivers import find_driver
from active_vision.turntables.rig.elevation import check_scale, check_start
from active_vision.turntables.rig.scale import refuse_extra_turns
from active_vision.turntables.rig.scanner import Scanner
from active_vision.turntables.rig.search import count_true, find_offset
from active_vision.turntables.rig.settings import RigSettings
from active_vision.turntables.rig.watchdog import Watchdog
from active_vision.turntables.settings import read_settings
from active_vision.turntables.view import View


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
        self.settings, self._record = settings, record
        # The background may move with the camera, so each elevation has its own.
        self._references: dict[float, Image] = {}
        self._tilt_proved = False
        self._stopped_by: BaseException | None = None
        with ExitStack() as stack:
            driver = find_driver(settings.table.driver)(settings.table)
            stack.callback(driver.close)
            camera = Grabber(settings.camera, lambda picture: thumbnail(self._reduce(picture)))
            stack.callback(camera.close)
            self.shape: tuple[int, int] = camera.picture.shape[1], camera.picture.shape[0]
            self.by_hand, self.table, self.tilt = driver.by_hand, Axis(driver), None
            if tilt := settings.tilt:
                second = driver.second_axis(settings.table.model_copy(update=tilt.motor))
                self.tilt = TiltAxis(second, tilt, record and record.with_suffix(".tilted"))
                self.tilts, self.elevation = True, tilt.start
            self._fingerprint = settings.fingerprint(
                driver.resolution, self.tilt.driver.resolution if self.tilt else None
            )
            self.step = max(options.step or settings.table.step, self.table.resolution)
            self.sphere_step = options.step and self.step
            self.scanner = Scanner(camera, self.table, self.tilt, not options.featureless)
            self.watchdog = Watchdog(self.scanner, options.featureless)
            if options.crop == "auto":
                self.crop = self._find_crop()
                self.watchdog = Watchdog(self.scanner, options.featureless)
            else:
                self.crop = options.crop and check_crop(options.crop, self.shape)
            self.noise = self.scanner.measure_noise(self._reduce)
            self._hardware = stack.pop_all()

    def check_space(self, space: ViewSpace) -> ViewSpace:
        for elevation in (max(space.elevations), min(space.elevations)):
            self._check(elevation)
        return space

    def capture(self, angle: float, elevation: float | None = None) -> View:
        self._check(elevation := self.elevation if elevation is None else float(elevation))
        if not math.isfinite(angle):
            raise InputError(f"The angle is {angle}; give a finite number of degrees.")
        with self.moving():
            self._start()
            if self._references and elevation not in self._references:
                self._references[elevation] = self._carry_exposure(elevation)
            self.watchdog.capture(self.table.unwrap(angle), elevation)
        if not self._references:
            self._references[elevation] = self._reduce(self.scanner.picture)
        return View(self.scanner.picture, round(self.table.angle % 360, 3) % 360, elevation)

    def working_image(self, view: View) -> Image:
        """With the brightness that the camera had at the first capture."""
        image = self._reduce(view.picture)
        return match_exposure(image, self._references.get(view.elevation, image))

    @contextmanager
    def moving(self) -> Iterator[None]:
        """After a fault or Ctrl-C in here, the tilt axis never moves again: it may be anywhere."""
        if self.tilt and self._stopped_by:
            raise RunError("The rig was stopped, so it has lost its elevation. Open it again.")
        try:
            yield
        except BaseException as error:
            self._stopped_by = error
            raise

    def resume(self, poses: Sequence[Pose], images: Sequence[Image]) -> int:
        """Find the table's angle from the pictures, and tell how many of them were true."""
        self.crop = self.crop and check_crop(self.crop, self.shape)
        if self._reduce(self.scanner.picture).shape != images[0].shape:
            raise InputError("The camera's pictures have another shape than when the run began.")
        self.scanner.measure_noise(self._reduce)  # the run's own crop may have been restored
        earlier = []
        for pose, image in zip(poses, images, strict=True):
            self._check(pose.elevation)
            earlier.append(self.scanner.masked(Shot(pose.angle, thumbnail(image), pose.elevation)))
        with self.moving():
            kept = self._rejoin(earlier)
        self._references = {poses[n].elevation: images[n] for n in reversed(range(kept))}
        if kept < len(poses) and not self.by_hand:
            logging.getLogger(__name__).warning(
                "Kept the first %d of %d captures. The others could not be confirmed, and will be "
                "taken again.",
                kept,
                len(poses),
            )
        return kept

    def confirm(self) -> None:
        with self.moving():
            self.watchdog.confirm()
            if self.watchdog.landmarks and not self.checked:
                refuse_extra_turns(self.watchdog)
        if self.by_hand:
            self.notes = ("The table was turned by hand, so its angles are taken on trust.",)
        elif not self.checked:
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
        """Bring a tilt axis back to its start, where the next run expects it."""
        tilt, self.tilt = self.tilt, None
        with self._hardware:
            if not tilt or isinstance(self._stopped_by, Exception):
                return
            try:
                if not self._stopped_by or tilt.is_at(tilt.start):  # nothing moves after Ctrl-C
                    tilt.park()
            except ActiveVisionError as error:
                logging.getLogger(__name__).warning("The tilt axis was not parked. %s", error)

    def __exit__(self, *exception: object) -> None:
        if isinstance(exception[1], KeyboardInterrupt):
            self._stopped_by = self._stopped_by or exception[1]
        self.close()

    def _check(self, elevation: float) -> None:
        if self.tilt:
            self.tilt.check(elevation)
        elif elevation != self.elevation:
            raise InputError(f"{self.name} has one elevation, as its rig file has no [tilt].")

    def _start(self) -> None:
        """See that each axis moves the picture, and that the tilt's limits mean what they say."""
        fresh = not self.watchdog.seen
        self.watchdog.start()
        if not self.tilt or (self._tilt_proved and not fresh):
            return
        if not self._tilt_proved:
            seen = (check_start if self.checked else check_scale)(self.scanner, self.tilt)
            if seen is None and not (self.checked or self.watchdog.featureless):
                raise RunError(
                    "This object has too little pattern to measure the tilt by, and a wrong "
                    "tilt.units_per_degree would drive the axis past its limits. Run `rig check` "
                    "first, with a patterned object such as a printed box."
                )
            self._tilt_proved = True
        self.watchdog.start_tilting(self.tilt)

    def _rejoin(self, earlier: list[Shot]) -> int:
        self._start()
        if self.watchdog.landmarks or not self.watchdog.featureless:
            # A calm at the end may be the very fault that stopped the scan.
            while earlier[1:] and not self.scanner.differ(earlier[-1], earlier[-2]):
                earlier.pop()
        if self.by_hand:  # the person's dial still shows the angle
            self.watchdog.carry_on(0.0, earlier)
            self.watchdog.test(earlier[-1])
            return len(earlier)
        offset = find_offset(self.scanner, earlier)
        self.table.rename(offset)
        kept = count_true(self.scanner, earlier)
        self.watchdog.carry_on(offset, earlier[:kept])
        return kept

    def _carry_exposure(self, elevation: float) -> Image:
        """A picture from a new elevation, with the brightness of the other references.

        No background is common to two elevations. So the exposure is measured at the nearest
        known one just before and just after, and is taken to drift evenly in between.
        """
        known = min(self._references, key=lambda other: abs(other - elevation))
        times, images = [], []
        for stop in (known, elevation, known):
            if self.scanner.elevation == stop:
                self.scanner.watch(None)
            self.scanner.tilt_to(stop)
            times.append(self.scanner.time)
            images.append(self._reduce(self.scanner.picture))
        changes = (exposure_change(image, self._references[known]) for image in images[::2])
        before, after = ((images[1] - offset) / gain for gain, offset in changes)
        share = (times[1] - times[0]) / (times[2] - times[0])
        return np.asarray(before + share * (after - before), np.float32)

    def _reduce(self, picture: Picture) -> Image:
        return super().working_image(View(picture, 0.0))

    def _find_crop(self) -> Crop | None:
        """The box round what turns. If the rig tilts, the box round three rings' boxes."""

        def glance(angle: int) -> Image:
            self.scanner.look(self.table.unwrap(angle))
            return working_image(self.scanner.picture, GLANCE_SIZE, color=True)

        self.scanner.measure_noise(self._reduce)
        self._start()
        corners = []
        for elevation in np.linspace(self.tilt.high, self.tilt.low, 3) if self.tilt else [0]:
            self.scanner.tilt_to(float(elevation))
            if (box := choose_crop("auto", self.shape, 360, glance)) is None:
                break
            corners += [box[:2], (box.x + box.width, box.y + box.height)]
        self.scanner.tilt_to(self.elevation)
        return box and Crop(*np.min(corners, axis=0).tolist(), *np.ptp(corners, axis=0).tolist())


def open_rig(path: Path, options: SourceOptions) -> Rig:
    """Connect to the camera and the table that a rig file names, and measure the noise."""
    settings = read_settings(path, RigSettings)
    try:
        return Rig(settings, options, path.stem, path.with_suffix(".checked"))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
