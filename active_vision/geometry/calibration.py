"""A turntable's cameras from tracks alone, or the reason why the tracks cannot fix them."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import scipy

from active_vision.errors import InputError
from active_vision.geometry import bundle
from active_vision.geometry.bundle import ANGLE, FOCAL, PAN, PITCH, ROLL, SHIFT, Array, Tracks

# These limits were chosen on the tuning objects of scripts/benchmark_export.py.
_ROTATION = np.radians(0.45)  # the largest standard error accepted
_FOCAL = 0.05 / 3  # likewise, as a share: three standard errors stay within 5%
_LONG_FOCAL = 0.15  # that of a long lens
_LONG_LENS = 0.1  # radians that the object spans; below this, perspective hardly shows
_DECENTRED = np.radians(1.5)  # a principal point further out than this is no lens's own
_BENT = 9  # formal standard errors that distortion must reach; they are too hopeful
_SHIFTED = 3  # the jackknife's standard errors that a shift of the principal point must reach
_MISFIT = 0.004  # a view's median error, as a share of the object's size
_AGREED = 1.03  # times the cost with free angles, that the source's own may have
_SHAKY = 0.85  # the share of the cost that a moving camera leaves, below which it did move
_SHAKEN = 100  # views that may each shake; among more, neighbours do so together
_SIGHTINGS = 12_000  # for each ring; more would take longer and gain nothing
_FEWEST_TRACKS = 30
_CUTS = 4  # the jackknife cuts the object into this many bands, and each into as many sectors
_ONE_STEP = 1.5  # a whole fit without a part moves 1.2 to 1.5 times as far as its first step

_UNFIXED = "The pictures cannot fix the camera:"
_PLAIN = (
    "The object may be too plain, too shiny or too small in the picture, or the steps too wide. "
    "Take views 10 degrees apart or less, and stand it on something patterned that turns with it."
)
_UNSTEADY = (
    "The pictures may each have been cropped, rescaled or stabilised, or be out of order; or the "
    "camera, its zoom or the object moved. Give untouched pictures from a camera that stands "
    "still. If you did, the object is too plain or too shiny: stand it on something patterned."
)


class Setup(NamedTuple):
    """What is known of the views before they are calibrated."""

    angles: Array  # of each view, in radians, as the source gives them
    rings: Array  # each view's ring, numbered from 0; a ring's views come together and in order
    pixel: float  # of the tracked pictures, in the units of `Tracks.place`
    focal: float | None = None  # in those units, of a lens whose distortion is already undone
    timed: bool = False  # whether the angles come from a clock, and so cannot be relied on


def first_fit(tracks: Tracks, turn: Setup, ring: int) -> Array:
    """Rough rows for one ring. Both directions of turn are tried."""
    views = np.flatnonzero(turn.rings == ring)
    tracks = Tracks.of(*(column[turn.rings[tracks.view] == ring] for column in tracks))
    tracks = tracks._replace(view=tracks.view - views[0])
    turn = turn._replace(angles=turn.angles[views], rings=0 * views)
    if (count := len(tracks.lengths)) < _FEWEST_TRACKS:
        raise InputError(f"{_UNFIXED} only {count} points last through three views. {_PLAIN}")
    steps = np.diff(tracks.place @ [1, 1j])[np.diff(tracks.point) == 0]
    rows = np.zeros((len(turn.angles), len(bundle.COLUMNS)))
    rows[:, FOCAL], rows[:, bundle.DISTANCE] = np.log(turn.focal or 1.4), 1
    slots, few, starts = _slots(turn), _sample(tracks, _SIGHTINGS // 12), []
    across = np.angle((steps**2).sum()) / 2  # points move across the axis, unless seen from above
    for roll, direction in product([across, 0] if abs(across) > 0.3 else [across], (1, -1)):
        aside = np.median(tracks.place @ [np.cos(roll), np.sin(roll)]) / np.exp(rows[0, FOCAL])
        rows[:, [PITCH, PAN, ROLL]], rows[:, ANGLE] = (0.5, aside, roll), direction * turn.angles
        starts.append(bundle.adjust(rows, slots, few, 1.5 * turn.pixel, steps=12))
    # Perspective alone tells the best from its mirror image in depth, so both are finished.
    slots, few = _slots(turn, angles=True), _sample(tracks, _SIGHTINGS // 4)
    best = min(starts, key=lambda fit: fit.cost).rows
    mirror = best * np.where(np.isin(bundle.COLUMNS, (PITCH, ANGLE)), -1, 1)
    mirror[:, FOCAL] = best[:, FOCAL] = best[0, FOCAL].clip(max=np.log(turn.focal or 4))
    fits = [bundle.adjust(rows, slots, few, turn.pixel / 4, steps=10) for rows in (best, mirror)]
    rows = min(fits, key=lambda fit: fit.cost).rows
    if np.cos(rows[0, ROLL]) < (0.7 if rows[0, PITCH] < 0 else -0.7):  # the same, upside down
        rows[:, [PITCH, PAN, ANGLE]] *= -1
        rows[:, ROLL] += np.pi
    return rows


def calibrate(tracks: Tracks, rows: Array, turn: Setup) -> tuple[Array, list[str]]:
    """Finish the rough `rows` of all the rings. Give them with notes, or raise `InputError`."""
    every, notes = _sample(tracks, max(_SIGHTINGS * (turn.rings[-1] + 1), 100 * len(rows))), []
    size = np.ptp(np.quantile(every.place, [0.02, 0.98], axis=0), axis=0).max()
    for _ in range(2):
        noise = max(float(np.median(error := bundle.errors(rows, every))), 0.05 * turn.pixel) / 4
        tracks = every.only(error < 20 * noise)
        rows = bundle.adjust(rows, _slots(turn, angles=True), tracks, noise).rows
    rows = _with_lens(rows, tracks, turn, noise)
    _check_steady(rows, every, turn, noise, size)

    far = size / np.exp(rows[:, FOCAL]) < _LONG_LENS
    lens = [column for column in (bundle.DISTORTION, SHIFT) if rows[:, column].any()]
    limits = np.full(rows.shape, np.inf)
    limits[:, [PITCH, PAN, ROLL, ANGLE]] = _ROTATION
    limits[:, FOCAL] = np.where(far, _LONG_FOCAL, _FOCAL)
    fit = _jackknife(rows, _slots(turn, True, lens), tracks, noise)
    change = corrections(rows, turn)
    # Where the tracks are weak, angles that they do not contradict are better than their own.
    borne_out = np.ptp(change) < 4 * _ROTATION or np.median(abs(np.diff(change))) < _ROTATION / 4
    if (fit.spread > limits / 3).any() and borne_out and not turn.timed:
        rows[:, ANGLE] -= change * directions(rows, turn)
        given = _jackknife(rows, _slots(turn, False, lens), tracks, noise)
        fit = given if given.cost < _AGREED * fit.cost else fit
    if not (fit.spread <= limits).all():
        weakest = _degrees(turn, np.bincount(tracks.view, minlength=len(rows)).argmin())
        only_focal = (fit.spread <= limits)[:, FOCAL + 1 :].all()
        remedy = _PLAIN + " If you know the intrinsics, give --camera." * int(only_focal)
        raise InputError(f"{_UNFIXED} too few points can be followed near {weakest}. {remedy}")
    if (loose := fit.spread[:, FOCAL].max()) > _FOCAL:
        notes.append(
            f"The object is so far away that its pictures fix the focal length only to about "
            f"{2 * loose:.0%}, which hardly changes its shape. If you know it, give --camera."
        )
    return fit.rows, notes


def off_centre(rows: Array) -> bool:
    """Whether the principal point lies so far out that the pictures must have been cropped."""
    return bool(abs(rows[0, SHIFT]) > _DECENTRED * np.exp(rows[0, FOCAL]))


def directions(rows: Array, turn: Setup) -> Array:
    """For each view, 1 if the source's angles rise counter-clockwise on its ring, or else -1."""
    steps = np.diff(rows[:, ANGLE], prepend=0) * (np.diff(turn.rings, prepend=-1) == 0)
    return np.where(np.bincount(turn.rings, steps) < 0, -1, 1)[turn.rings]


def corrections(rows: Array, turn: Setup) -> Array:
    """What to add to each of the source's angles, in radians. It is 0 where a ring begins."""
    change = rows[:, ANGLE] * directions(rows, turn) - turn.angles
    return np.asarray(change - change[np.searchsorted(turn.rings, turn.rings)])


def _slots(turn: Setup, angles: bool = False, lens: Sequence[int] = ()) -> Array:
    """A ring's views share its camera. The first view fixes the frame's place, turn and scale."""
    slots = len(bundle.COLUMNS) * turn.rings[:, None] + bundle.COLUMNS
    if angles:
        slots[:, ANGLE] = slots.max() + 1 + np.arange(len(slots))
    slots[np.isin(slots, slots[0, [bundle.DISTANCE, bundle.HEIGHT, ANGLE]])] = -1
    slots[:, SHIFT] = SHIFT  # the rings were cropped alike
    slots[:, [FOCAL] * bool(turn.focal) + list({bundle.DISTORTION, SHIFT} - {*lens})] = -1
    return np.asarray(slots)


def _with_lens(rows: Array, tracks: Tracks, turn: Setup, noise: float) -> Array:
    """Add the distortion and the shift that the pictures show, or check the user's own lens."""
    slots = _slots(turn._replace(focal=None), True, [SHIFT if turn.focal else bundle.DISTORTION])
    free, _, spread = bundle.adjust(rows, slots, tracks, noise, steps=10)
    change = free[0, FOCAL] - rows[0, FOCAL]
    if turn.focal and abs(change) > max(0.05, 6 * spread[0, FOCAL]):
        raise InputError(
            f"The pictures show {np.exp(change):.2f} times the focal length that the camera's "
            "file gives. Check that it is for this lens and zoom, or leave out --camera."
        )
    bend = np.abs(free[:, bundle.DISTORTION])
    bent = (bend > _BENT * spread[:, bundle.DISTORTION]).any() and bend.max() < 0.4
    rows, lens = (free, [bundle.DISTORTION, SHIFT]) if bent else (rows, [SHIFT])
    slots = _slots(turn, True, lens)
    least = (_DECENTRED if turn.focal else _ROTATION) * np.exp(rows[0, FOCAL])
    if abs((shifted := bundle.adjust(rows, slots, tracks, noise, steps=3).rows)[0, SHIFT]) > least:
        shifted, _, spread = _jackknife(shifted, slots, tracks, noise)
        if abs(shifted[0, SHIFT]) > max(least, _SHIFTED * spread[0, SHIFT]):
            return shifted
    return rows


def _sample(tracks: Tracks, sightings: int) -> Tracks:
    chance = sightings / len(tracks.point)
    return tracks.only(np.random.default_rng(0).random(len(tracks.lengths)) < chance)


def _jackknife(rows: Array, slots: Array, tracks: Tracks, noise: float) -> bundle.Adjustment:
    """Fit, and judge the fit by leaving out each part of the object in turn.

    Tracks on one highlight or rounded edge all err alike, so the formal errors are too hopeful.
    """
    fit = bundle.adjust(rows, slots, tracks, noise, steps=10)
    x, y, z = bundle.cloud(rows, tracks).T
    band, sector = np.argsort(np.argsort([z, np.arctan2(y, x)])) * _CUTS // len(z)
    cells = band * _CUTS + sector
    parts = [tracks.only(cells == cell) for cell in np.unique(cells)]
    others = bundle.without_each(fit.rows, slots, parts, noise) * _ONE_STEP
    others[..., ANGLE] -= others[..., ANGLE].mean(axis=1, keepdims=True)
    return fit._replace(spread=np.maximum(fit.spread, others.std(axis=0) * np.sqrt(len(parts) - 1)))


def _check_steady(rows: Array, tracks: Tracks, turn: Setup, noise: float, size: float) -> None:
    """Refuse views that fit badly, or that a shaking or zooming camera would pose otherwise."""
    error = bundle.errors(rows, tracks)[tracks.point]
    each = (error[tracks.view == view] for view in range(len(rows)))
    misfits = np.array([np.median(e) if len(e) > 5 else 0 for e in each]) / (_MISFIT * size)
    if misfits.max() > 1 and np.median(misfits) < 0.4:
        raise InputError(
            f"The views near {_degrees(turn, misfits.argmax())} do not fit the rest. The camera or "
            "the object may have moved there, or a picture be out of order, or the step too wide."
        )
    if misfits.max() <= 1:
        groups = np.arange(len(rows) - 1) // (1 + len(rows) // _SHAKEN)
        slots = np.full(rows.shape, -1)
        slots[1:, [FOCAL, PITCH, PAN, ANGLE]] = 4 * groups[:, None] + np.arange(4)
        still = bundle.adjust(rows, _slots(turn), tracks, noise, steps=1)
        shaky = bundle.adjust(rows, slots, tracks, noise, steps=5)
        turns = (bundle.poses(rows).mT @ bundle.poses(shaky.rows))[:, :3, :3]
        turns = scipy.spatial.transform.Rotation.from_matrix(turns)
        change = (turns * turns.mean().inv()).magnitude().max()
        if shaky.cost > _SHAKY * still.cost or change < _ROTATION:
            return
    raise InputError(f"No one fixed camera explains these views. {_UNSTEADY}")


def _degrees(turn: Setup, view: np.intp) -> str:
    return f"{np.degrees(turn.angles[view]) % 360:.0f} degrees"
