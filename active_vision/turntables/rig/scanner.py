"""Taking a picture that shows the table where it now is, and at rest.

A camera shows the past, by an unknown lag. But the end of a move reaches us no later after the
fact than its start did, so each move measures the wait that it needs.
"""

import logging
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from statistics import median_high

import numpy as np
from numpy.typing import NDArray

from active_vision.errors import RunError
from active_vision.geometry.pose import HAIR
from active_vision.imaging.exposure import match_exposure, relative_exposure
from active_vision.imaging.pictures import Image, Picture
from active_vision.turntables.rig.axis import Axis, TiltAxis
from active_vision.turntables.rig.camera import Grabber
from active_vision.turntables.rig.comparison import Grab, Seen, Shot, difference, gap, sure_gap

LONGEST_LAG = 3.0  # seconds that are found without being told; camera.lag allows more
_ASSUMED_LAG = 1.0  # where no motion can measure it
_FAINTEST_CHANGE = 2.5 / 255
_WARM_UP = 0.4  # seconds for which the brightness must hold
_BLANK = 0.06  # a frame with less contrast than this may be one from before the sensor woke
_CLOCK_TICK = 1.05  # seconds in which a time stamp must change
_NOISE_FRAMES = 10
_STILL_FRAMES = 3


class Scanner:
    """Moves the table and watches the camera until the picture can be trusted."""

    def __init__(
        self, camera: Grabber, table: Axis, tilt: TiltAxis | None, expect_motion: bool
    ) -> None:
        self.camera, self.table, self.tilt = camera, table, tilt
        self.tilt_shows = expect_motion  # whether a tilt must change the picture
        self._calm_tilt = 0.0  # degrees tilted since one did
        self.time = 0.0  # of the last look
        self.picture = camera.picture  # of the last look
        self.stirred = False  # whether the picture moved on the way to the last look
        self.cut_short = False  # whether it came to rest well before the table did
        self.tolerance = _FAINTEST_CHANGE  # the largest gap between pictures of a still scene
        self.frame_rate = 0.0
        self.exposures: list[float] = []  # the background's brightness at each look, from 1
        self._noisy = False  # whether noise makes each new frame differ from the last
        self._restless = np.zeros(0, bool)
        self._onsets: deque[float] = deque(maxlen=9)
        self._least_lag = camera.settings.lag or 0.0
        measurable = expect_motion and not table.driver.by_hand
        self._longest_lag = max(LONGEST_LAG if measurable else _ASSUMED_LAG, self._least_lag)
        self._warm_up()
        if camera.settings.lock and not camera.is_stream:
            camera.lock()
            self._warm_up()

    @property
    def elevation(self) -> float:
        return self.tilt.target if self.tilt else 0.0

    @property
    def lag(self) -> float | None:
        """The usual delay from a command to motion in the picture, which bounds the camera's.

        A median, as a passer-by makes one onset too early and a plain sector makes one late.
        """
        return median_high(self._onsets) if self._onsets else None

    def differ(self, one: Seen, other: Seen, margin: float = 1.0) -> bool:
        """False only if the two are surely the same view."""
        return gap(one, other) > margin * self.tolerance

    def contrast(self, one: Seen, other: Seen, margin: float = 2.0) -> bool:
        """True only if the two are surely different views."""
        return sure_gap(one, other) > margin * self.tolerance

    def masked[Kind: (Grab, Shot)](self, seen: Kind) -> Kind:
        """Burn out the rows that change by themselves: they say nothing of the table."""
        thumbnail = seen.thumbnail.copy()
        thumbnail[self._restless] = 1.0
        return seen._replace(thumbnail=thumbnail)

    def measure_noise(self, reduce: Callable[[Picture], Image]) -> float:
        """Learn how a still scene flickers. Returns the noise in one image made by `reduce`."""
        self.camera.skip()
        self.camera.read()  # it may have been reduced before the crop changed
        first = self.camera.read()
        frames, images = deque[Grab](maxlen=_NOISE_FRAMES), deque[Image](maxlen=_NOISE_FRAMES)
        until = first.time + _CLOCK_TICK * self.camera.is_stream
        while len(frames) < _NOISE_FRAMES or frames[-1].time < until:
            self.camera.skip()
            frames.append(self.camera.read())
            images.append(reduce(self.camera.picture))
        # Neighbouring frames of a compressed stream share their noise, so pair distant ones.
        pairs = [(early, early + _NOISE_FRAMES // 2) for early in range(_NOISE_FRAMES // 2)]
        self._restless = _clock_rows(first, frames[-1])
        if self._restless.any():
            logging.getLogger(__name__).warning(
                "Something in view, perhaps a time stamp, changes while the table rests. "
                "Use --crop to keep it out of the eigenspace."
            )
        gaps = [gap(self.masked(frames[a]), self.masked(frames[b])) for a, b in pairs]
        self.tolerance = float(np.hypot(_FAINTEST_CHANGE, 1.8 * np.median(gaps)))
        noise = np.median(
            [np.std(match_exposure(images[a], images[b]) - images[b]) for a, b in pairs]
        )
        self._noisy = bool(sum(frame.repeat for frame in frames) < 7 and noise > 0.2 / 255)
        self.frame_rate = (len(frames) - 1) / (frames[-1].time - frames[0].time)
        self._first = self._last = self._shot(first.thumbnail)
        self.exposures = [1.0]
        return float(noise / np.sqrt(2))

    def look(self, target: float, axis: Axis | None = None) -> Shot:
        """Bring the table, or another `axis`, to `target` by a forward approach, and look."""
        if axis and axis is self.tilt:
            return self.tilt_to(target)
        there = self.table.is_at(target)
        return self.watch(None if there else partial(self.table.approach, target))

    def nearby(self, shot: Shot) -> Shot:
        """The same, by as many whole turns on as is handiest from here."""
        return shot.at(self.table.unwrap(shot.target))

    def revisit(self, shot: Shot) -> Shot:
        self.tilt_to(shot.elevation)
        return self.look(shot.target)

    def tilt_to(self, elevation: float) -> Shot:
        """Arrive from below, and see the picture move on the way.

        After a jam the count of steps is wrong, and further moves could pass the limits. So a jam
        stops the run at once, with no swing to make sure of it.
        """
        if not self.tilt or self.tilt.is_at(elevation):
            return self._last
        self.tilt.check(elevation)
        before, way = self._last, elevation - self.elevation
        for stop in self.tilt.stops_before(elevation):
            self.tilt_by(self.tilt.move, stop)
        self.tilt_by(self.tilt.approach, elevation)
        self._calm_tilt = 0.0 if self.differ(self._last, before) else self._calm_tilt + way
        self._limit_calm(self._calm_tilt)
        return self._last

    def tilt_by(self, move: Callable[[float], None], elevation: float) -> None:
        """Make one move of the tilt axis, and look."""
        before, way = self._last, elevation - self.elevation
        if not way:
            move(elevation)
        elif not self.differ(self.watch(partial(move, elevation)), before):
            self._limit_calm(way)

    def watch(self, move: Callable[[], None] | None) -> Shot:
        """Make any move, or none, and look."""
        self.camera.skip()
        before, began = self._shot(self.camera.reduce(self.camera.picture)), time.monotonic()
        if move:
            move()
        ended, usual = time.monotonic(), max(self.lag or 0.0, self._least_lag)
        film, onset = self._settle(before if move else None, began, ended, usual)
        self.picture, self.time = self.camera.picture, film[-1].time
        seen = self._shot(self.camera.reduce(self.picture))

        def arrived_by(moment: float) -> bool:
            frame = next((frame for frame in reversed(film) if frame.time <= moment), film[0])
            return not self.differ(frame, seen)

        # An early onset is a passer-by or the last move's ringing, unless the end was early too.
        if onset is not None and (onset > usual / 2 or arrived_by(ended + usual / 2)):
            self._onsets.append(onset)
        long_move = (ended - began) * self.frame_rate > 8
        two_thirds = usual + (began + 2 * ended) / 3
        self.cut_short = onset is not None and long_move and arrived_by(two_thirds)
        if self.elevation == self._first.elevation:  # elsewhere the background may differ
            self.exposures.append(relative_exposure(seen.thumbnail, self._first.thumbnail))
        self._last = seen
        return seen

    def _shot(self, thumbnail: Image) -> Shot:
        return self.masked(Shot(self.table.target, thumbnail, self.elevation))

    def _limit_calm(self, degrees: float) -> None:
        if self.tilt and self.tilt_shows and abs(degrees) > self.tilt.run_up - HAIR:
            raise RunError(
                f"The picture does not change as the rig tilts to {self.elevation:g} degrees. The "
                "tilt axis may be jammed or slipping, its motor may have no power, tilt.axis or "
                "tilt.units_per_degree may be wrong, or the camera may be frozen."
            )

    def _settle(
        self, before: Shot | None, began: float, ended: float, usual: float
    ) -> tuple[list[Grab], float | None]:
        """Read until the picture has caught up with the move, and holds still.

        Returns the frames, and the seconds after `began` at which they left `before`, if they did.
        """
        settings = self.camera.settings
        # With no motion to go by, allow for a lag well above the usual one.
        patience = self._longest_lag if self.lag is None else 2 * usual + 0.3
        caught_up = ended if before is None else ended + patience
        last_frame = last_new = ended
        onset, self.stirred = None, False
        film: list[Grab] = []
        still: list[Grab] = []

        def unmoved(frame: Grab) -> bool:
            return before is None or not self.contrast(frame, before, 1.0)

        while len(still) < _STILL_FRAMES or still[-1].time - still[0].time < settings.settle:
            frame = self.camera.read()
            if last_frame < caught_up:
                caught_up += self._allow_for_stall(frame.time - last_frame)
            last_frame = max(last_frame, frame.time)
            if self._noisy and frame.repeat:
                if frame.time > last_new + min(settings.timeout, LONGEST_LAG):
                    raise RunError(
                        f"The camera {self.camera.name} is frozen: it sends the same frame again "
                        "and again. Reconnect or restart it."
                    )
                continue
            last_new = max(last_new, frame.time)
            film.append(frame := self.masked(frame))
            if onset is None and not unmoved(frame):
                onset = min(frame.time - began, max(self._longest_lag, frame.time - ended))
                caught_up, self.stirred = ended + max(onset, usual), True
            elif onset is not None and frame.time >= caught_up and unmoved(frame):
                onset, caught_up = None, ended + patience  # the move may be yet to show
            if frame.time < caught_up:
                still = []
            elif still and self.differ(frame, still[0]):
                still = [frame]
            else:
                still.append(frame)
            if frame.time > caught_up + settings.settle + settings.timeout:
                raise RunError(
                    "The picture does not settle. Something in view keeps moving or flickering, "
                    "or the table shakes. Crop it out, or lower table.speed."
                )
        return film, onset

    def _allow_for_stall(self, pause: float) -> float:
        """A stream that pauses may stay that much further behind. Gives the seconds lost."""
        stall = min(max(pause - 4 / self.frame_rate, 0.0), LONGEST_LAG)
        for index, onset in enumerate(list(self._onsets)):
            self._onsets[index] = max(onset, min(onset + stall, self._longest_lag))
        return stall

    def _warm_up(self) -> None:
        """Discard frames while they are blank, held, or the exposure is still adapting.

        A stream that lags may hold its first frame meanwhile, which would hide its noise.
        """
        self.camera.skip()
        steady = frame = self.camera.read()
        held, deadline = True, frame.time + self.camera.settings.timeout / 2
        while frame.time < min(steady.time + _WARM_UP, deadline):
            frame = self.camera.read()
            held = held and frame.repeat
            brightness = steady.thumbnail.mean()
            adapting = abs(frame.thumbnail.mean() - brightness) > 0.03 * brightness + 1 / 255
            if held or adapting or np.ptp(frame.thumbnail) < _BLANK:
                steady = frame


def _clock_rows(early: Grab, late: Grab) -> NDArray[np.bool_]:
    """The rows of a small, stark change in a scene at rest, such as a stream's time stamp."""
    change = np.abs(difference(late, early)).reshape(len(early.thumbnail), -1)
    stark = change > max(3 * _FAINTEST_CHANGE, 15 * float(np.median(change)))
    rows = np.convolve(stark.any(axis=1), np.ones(7))[3:-3] > 0
    return rows if stark.mean() < 0.02 and rows.mean() < 0.3 else np.zeros_like(rows)
