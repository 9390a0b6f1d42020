"""Which frames of a clip make one turn, and the angle of each."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from active_vision.errors import InputError
from active_vision.geometry.pose import Vector
from active_vision.imaging.defects import runs
from active_vision.imaging.joins import JUMP, LONG_STEP, long_steps, obstructed, step_ratio
from active_vision.imaging.period import find_period, key_frames, rests, retraces
from active_vision.imaging.pictures import Image
from active_vision.imaging.thumbnails import high_variance_pixels
from active_vision.turntables.options import SourceOptions
from active_vision.turntables.recorded.pictures import some

_FAINT = 3  # times the noise of compression, which a trembling camera can reach too
_RENEWED = 0.2  # of the widest distance between frames; set by trial on clips of pale objects
_OVERRULE = "give --arc (the degrees that it covers) or --period (the seconds for one turn)"


class Timing:
    """The turning in a clip, from the thumbnail and the time of each frame.

    Attributes:
        period: Seconds of turning for one turn.
        notes: What was assumed and what was left out.
    """

    def __init__(
        self, path: Path, views: Sequence[Image], times: Vector, options: SourceOptions
    ) -> None:
        if len(times) < 3:
            raise InputError(f"{path} has only {len(times)} of the frames that a turn needs.")
        self._path, self._views, self._interval = path, views, float(np.median(np.diff(times)))
        self.notes: list[str] = []
        # These three hold the usable frames: their numbers, seconds of turning, and pixels.
        self._numbers = np.flatnonzero(~(hidden := obstructed(views)))
        self._times = times[self._numbers]
        self._pixels, self._motion = high_variance_pixels(views, self._numbers)
        if spans := [f"{first} to {last}" for first, last in runs(hidden)]:
            self.notes.append(
                f"Frames {some(spans, 8)} are left out, because something comes into the picture. "
                "Frames of another turn stand in where the clip has them."
            )
        self._parked = 0  # how many of the two ends are at rest
        if self._motion > 1:
            self._leave_out_rests(steady=options.period is not None)
        self._start, span = self._times[0], self._times[-1] - self._times[0]
        if options.period is not None:
            self.period = options.period
        elif options.arc is not None:
            closed = options.arc % 360 == 0 and not self._ends_on_first()
            self.period = (span + closed * self._interval) * 360 / options.arc
        else:
            self._find_turn()

    def one_turn(self) -> tuple[NDArray[np.intp], Vector]:
        """The frames of the first turn with their angles. Other turns fill its holes."""
        half_frame = self._interval / 2
        if self.period < 3 * half_frame:
            raise InputError(
                f"{self._path} has under two frames in a turn of {self.period:g} s. "
                "Check --period or --arc."
            )
        elapsed = self._times - self._times[np.searchsorted(self._times, self._start - half_frame)]
        laps = (elapsed + half_frame) // self.period
        phases, chosen = elapsed - laps * self.period, laps == 0
        for lap in np.unique(laps[laps > 0]):
            taken = np.append(np.sort(phases[chosen]), self.period)
            after = np.searchsorted(taken, phases).clip(1, len(taken) - 1)
            below, above = phases - taken[after - 1], taken[after] - phases
            in_hole = (below + above > 3.5 * half_frame) & (np.minimum(below, above) > half_frame)
            chosen |= (laps == lap) & in_hole
        order = np.flatnonzero(chosen)[np.argsort(phases[chosen])]
        return self._numbers[order], phases[order] * 360 / self.period

    def _leave_out_rests(self, steady: bool) -> None:
        """Stop the clock while the table stands. If `steady`, it stands only at the two ends."""
        clock, kept = self._times.copy(), np.ones(len(self._times), bool)
        for first, last, stands in rests(self._pixels, self._times):
            span = f"{self._numbers[first]} to {self._numbers[last]}"
            if first == 0 or last == len(kept) - 1:
                kept[slice(last) if first == 0 else slice(first + 1, None)] = False
                self._parked += 1
            elif stands and not steady:
                kept[first + 1 : last + 1] = False
                clock[last:] -= self._times[last] - self._times[first]
                self.notes.append(
                    f"The table stands still in frames {span}, so they count as one. If it turns "
                    "on and the object is plain there, give --period."
                )
            else:
                self.notes.append(
                    f"Frames {span} hardly change, and are taken to show a plain side of the "
                    "object. If the table stood still there, the angles are wrong: film it again."
                )
        if kept.sum() > 2:
            self._numbers, self._times = self._numbers[kept], clock[kept]
            self._pixels = self._pixels[kept]

    def _find_turn(self) -> None:
        span = self._times[-1] - self._times[0]
        found = self._steady_turn() if self._motion > 1 else None
        if found is None and self._motion < _FAINT:
            raise InputError(
                f"{self._path} stands still: nothing in it is seen to turn. Film the table while "
                "it turns. If it does, give --crop for a tiny object, or --period for a plain one."
            )
        if found is None:
            raise InputError(
                f"{self._path} holds less than one turn, or the table or the camera is not steady: "
                f"the pictures never come round in its {span:.1f} s. Film a little more than a "
                f"turn, or {_OVERRULE}."
            )
        self._start, self.period = found
        self._refuse_jumps()
        # No picture tells half a turn of a symmetric object from a whole one, so always say.
        turns = (span + self._interval) / self.period
        self.notes.append(
            f"One turn is taken to last {self.period:.2f} s at a steady speed, and the clip to "
            f"hold {'just one' if turns < 1.05 else f'{turns:.1f}'}. If that is wrong, as for an "
            "object that looks alike from several sides, give --period or --arc."
        )

    def _steady_turn(self) -> tuple[float, float] | None:
        pixels, times = self._pixels, self._times
        if len(keys := key_frames(pixels)) < 4:
            return None
        # The step from the last frame to the first is set against a plain change at either end.
        ends = [-1 - key_frames(pixels[::-1])[1], -1, 0, keys[1]]
        before, seam, after = np.linalg.norm(np.diff(pixels[ends], axis=0), axis=1)
        # In a still clip, every frame is about as near to the first as the last one is.
        widest = np.linalg.norm(pixels - pixels[0], axis=1).max()
        closes = bool(
            seam < LONG_STEP * max(before, after)
            and (self._motion > _FAINT or seam < widest / _FAINT)
            and self._step_ratio(ends[:2], ends[2:], _RENEWED) < LONG_STEP
        )
        found = find_period(pixels, times, closes)
        if found is None and closes:
            found = times[0], times[-1] - times[0] + self._interval * (not self._ends_on_first())
        if found is None or retraces(pixels[times < times[0] + found[1] + self._interval / 2]):
            return None
        return found

    def _refuse_jumps(self) -> None:
        """Part of a turn that is played in a loop also has a period, but it jumps back."""
        keys = np.array(key_frames(self._pixels))
        keys = keys[: np.searchsorted(self._times[keys], self._start + self.period) + 3]
        for step in long_steps([self._views[number] for number in self._numbers[keys].tolist()]):
            after = int(keys[step + 1])
            ratio = self._step_ratio([*keys[:step], after - 1], [*keys[step + 1 :]], 2 * _RENEWED)
            ends_turn = abs(self._times[after] - self._times[0] - self.period) < self._interval
            missing = self._times[after] - self._times[after - 1] > 1.5 * self._interval
            if not missing and ratio > (LONG_STEP if ends_turn else JUMP):
                raise InputError(
                    f"{self._path} jumps at frame {self._numbers[after]}, so it holds less than "
                    f"one turn: a part is played in a loop, or is cut out. Film a whole turn, or "
                    f"trim the clip there and {_OVERRULE}."
                )

    def _step_ratio(self, before: list[int], after: list[int], least: float) -> float:
        """A step counts only if it spans the share `least` of the widest distance between frames.

        Compression renews the whole picture now and then, which on a pale object looks like a jump.
        """
        distances = np.linalg.norm(self._pixels - self._pixels[after[0]], axis=1)
        if distances[before[-1]] < least * distances.max():
            return 1.0
        views = [[self._views[n] for n in self._numbers[side]] for side in (before[-3:], after[:3])]
        return step_ratio(*views)

    def _ends_on_first(self) -> bool:
        """Whether the last frame is the first again, and not the one before it."""
        seam, *beside = np.linalg.norm(self._pixels[[0, 0, -1]] - self._pixels[[-1, 1, -2]], axis=1)
        return bool(seam < (LONG_STEP if self._parked == 2 else 0.5) * min(beside))
