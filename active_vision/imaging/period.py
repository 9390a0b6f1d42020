"""Finding the rests and the period of a turning table, from how far apart its frames look.

A frame is a row of its high-variance pixels. On a table that turns steadily, the distance between
frames rises with their lag and falls to the noise after one turn (Cutler and Davis, PAMI 2000,
call this self-similarity). A nearly symmetric object also gives shallower dips before that.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from active_vision.imaging.defects import runs

type Frames = NDArray[np.float32]
type Vector = NDArray[np.float64]

# The numbers in this file were set by trial on the clips in the tests, and on those that
# `python -m scripts.benchmark_joins PHOTOS odd` makes.
_MOVED = 0.07  # of the widest distance between frames: the picture has plainly changed
_REST = 4  # times the usual wait for such a change: the picture is at rest
_DRIFT = 7  # the motion round a stall is this many times the drift within it, or more
_DIP = 0.45  # of the widest distance: a lag at which the pictures may have come round
_SAME, _EXACT = 0.22, 0.1  # of the contrast, in the worst pixels: the same view, and beyond doubt


def key_frames(frames: Frames) -> list[int]:
    """The first frame, and each one that has plainly changed from the last that was taken."""
    widest = np.linalg.norm(frames[:: 1 + len(frames) // 200] - frames[0], axis=1).max()
    steps = np.linalg.norm(np.diff(frames, axis=0), axis=1)
    # The smallest steps are noise if there is a rest, and else they are each a change.
    least, usual = np.quantile(steps, [0.05, 0.5])
    threshold = np.clip(max(1.5 * least, usual / 2), _MOVED * widest, 3 * _MOVED * widest)
    keys = [0]
    for index, frame in enumerate(frames):
        if np.linalg.norm(frame - frames[keys[-1]]) > threshold:
            keys.append(index)
    return keys


def rests(frames: Frames, times: Vector) -> list[tuple[int, int, bool]]:
    """The first and last frame of each stretch that hardly changes, and whether the table stands.

    A table that stands does not drift, and starts again in the pixels where it stopped. On a plain
    side of the object, one feature goes out at one edge, and the next comes in at the other.
    """
    keys, found = [*key_frames(frames), len(frames)], list[tuple[int, int, bool]]()
    usual = np.median(np.diff(times[keys[:-1]])) if len(keys) > 3 else np.inf
    for place, (first, stop) in enumerate(pairwise(keys)):
        if times[stop - 1] - times[first] <= _REST * usual:
            continue
        begin, end = keys[max(place - 2, 0)], keys[min(place + 3, len(keys) - 1)]
        change = frames[begin:end] - np.median(frames[first:stop], axis=0)
        distances = np.linalg.norm(change, axis=1)
        noise = np.quantile(distances[first - begin : stop - begin], 0.75)
        step = max(distances[[0, -1]]) / np.median(np.diff(keys))  # of one frame that moves
        resting = begin + np.flatnonzero(distances <= noise + step / 8)
        before, after = np.abs(change[[0, -1]])
        early, _, late = (part.mean(axis=0) for part in np.array_split(frames[first:stop], 3))
        resumes = min(distances[[0, -1]]) > max(
            _REST * noise, _DRIFT * np.linalg.norm(late - early)
        )
        # The cosine between the two changes: about 0.6 at a stall, and 0.1 on a plain side.
        resumes &= before @ after > distances[0] * distances[-1] / 3
        leads, trails = first == 0, stop == len(frames)
        first, last = 0 if leads else int(resting[0]), stop - 1 if trails else int(resting[-1])
        stands = bool(leads or trails or resumes)
        if found and first <= found[-1][1]:  # one rest, which a burst of noise has split
            earlier = found.pop()
            first, last, stands = earlier[0], max(last, earlier[1]), stands or earlier[2]
        found.append((first, last, stands))
    return found


def retraces(frames: Frames) -> bool:
    """Whether the frames go part of the way round and come back, which also ends at the start."""
    there_and_back = np.linalg.norm(frames - frames[::-1], axis=1).max()
    return bool(there_and_back < _SAME * np.linalg.norm(frames - frames[0], axis=1).max())


def find_period(frames: Frames, times: Vector, closes: bool) -> tuple[float, float] | None:
    """The time at which the first steady turn starts, and its length. None if no frame recurs.

    A clip that `closes` on itself is one turn already, unless it repeats beyond doubt.
    """
    frames, tick = _resampled(frames, times)
    count = len(frames)
    # The first frames are the only ones that have a partner at the longest lags.
    anchors = np.union1d(np.arange(min(count, 32)), np.linspace(0, count - 1, 400).astype(int))
    norms = np.einsum("ij,ij->i", frames, frames)
    squares = np.full((len(anchors), count), np.nan, np.float32)  # by anchor and lag
    for row, anchor, products in zip(squares, anchors, frames[anchors] @ frames.T, strict=True):
        row[: count - anchor] = np.maximum(norms[anchor] + norms - 2 * products, 0)[anchor:]
    profile = _typical(squares)
    widest = max(1, int(np.nanargmax(profile[: count // 2 + 1])))
    some = anchors[anchors < count - widest]
    contrast = _worst(frames[some] - frames[some + widest])
    dips = []
    for first, last in runs(profile < _DIP * np.nanmax(profile))[1:]:
        lag = first + int(profile[first : last + 1].argmin())
        if 8 <= lag < count - 1:
            dips.append(_dip(frames, lag, squares[anchors < count - lag - 1], contrast))
    for place, (period, _, mismatch) in enumerate(dips):
        # A dip that a later one clearly undercuts is only a symmetry of the object.
        best = min((raw for _, raw, _ in dips[place + 1 :]), default=1.0)
        if mismatch <= min(_EXACT if closes else _SAME, 1.4 * best + _EXACT / 3):
            # The table is up to speed from the first frame that comes round again.
            again = squares[:, round(period)]
            slack = abs(period - round(period)) + min(period / 360, 1)  # in frames
            steady = again <= 4 * np.nanmedian(again) + slack**2 * squares[:, 1]
            return times[0] + tick * anchors[steady.argmax()], tick * period
    return None


def _dip(frames: Frames, lag: int, squares: Frames, contrast: float) -> tuple[float, float, float]:
    """The lag between frames, what differs across it, and that less what the frame rate explains.

    It is judged by the pixels that match worst, since a small mark may be all that differs.
    """
    # The squared distance is a parabola about the true lag. An exact repeat needs no refining.
    before, at, after = _typical(squares[:, lag - 1 : lag + 2]) ** 2
    shift = np.clip((before - after) / max(2 * (before - 2 * at + after), 1e-12), -0.5, 0.5)
    shift = np.nan_to_num(shift) * (at > 0.02 * min(before, after))
    here = np.unique(np.linspace(0, len(frames) - lag - 2, 100).astype(int))
    there, share = here + lag, abs(shift)
    between = (1 - share) * frames[there] + share * frames[there + (1 if shift > 0 else -1)]
    raw = _worst(frames[here] - between)
    bend = _worst(frames[there] - (frames[there - 1] + frames[there + 1]) / 2)
    return lag + float(shift), raw / contrast, (raw - 2 * share * (1 - share) * bend) / contrast


def _resampled(frames: Frames, times: Vector) -> tuple[Frames, float]:
    """The frames at even times, since phones vary their rate, with NaN where many are left out."""
    span, gaps = times[-1] - times[0], np.diff(times)
    ticks = min(round(span / np.median(gaps)), 2 * len(times))
    places = np.interp(np.linspace(times[0], times[-1], ticks + 1), times, np.arange(len(times)))
    if len(places) != len(times) or np.abs(places - np.arange(len(times))).max() > 0.1:
        before = np.minimum(places.astype(int), len(times) - 2)
        share = (places - before).astype(np.float32)
        share[(gaps[before] > _REST * span / ticks) & (share % 1 > 1e-3)] = np.nan
        frames = (1 - share[:, None]) * frames[before] + share[:, None] * frames[before + 1]
    return frames, span / ticks


def _worst(differences: Frames) -> float:
    """The typical size of the six largest values in a row."""
    return float(_typical(np.sort(differences**2, axis=1)[:, -6:].mean(axis=1)[:, None])[0])


def _typical(squares: Frames) -> Vector:
    """The root mean square of each column, without NaNs and the largest fifth (a shadow, say)."""
    kept = np.ceil(0.8 * np.isfinite(squares).sum(axis=0)).astype(int).clip(1)
    totals = np.cumsum(np.sort(squares, axis=0), axis=0, dtype=np.float64)
    means = totals[kept - 1, np.arange(squares.shape[1])] / kept
    return np.asarray(means**0.5)
