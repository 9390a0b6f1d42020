"""Measuring a rig before it is trusted with a scan."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from active_vision.errors import RunError
from active_vision.turntables.rig.axis import Axis, TiltAxis
from active_vision.turntables.rig.comparison import distance
from active_vision.turntables.rig.elevation import check_scale
from active_vision.turntables.rig.scale import measure_turn
from active_vision.turntables.rig.scanner import Scanner
from active_vision.turntables.rig.search import home_in
from active_vision.turntables.rig.turntable import Rig

_CLOSURE = 0.5  # degrees by which a turn may miss
_WIDEST_BACKLASH = 18.0


@dataclass
class Checkup:
    """What `rig check` found. None stands for what could not be measured."""

    camera: str
    width: int
    height: int
    frame_rate: float
    locked: list[str]
    noise: float  # in a working image, as a fraction of full scale
    drift: float = 0.0  # the range of the background's brightness, as a fraction of it
    moves: bool = False
    lag: float | None = None  # seconds from a command to motion in the picture
    backlash: float | None = None  # degrees
    turn: float | None = None  # commanded degrees that bring the first picture back
    units_per_degree: float | None = None  # the value that makes that 360
    tilt_scale: float | None = None  # true degrees of elevation for each that is commanded
    tilt_backlash: float | None = None
    problems: list[str] = field(default_factory=list)

    def facts(self) -> dict[str, str]:
        def shown(value: float | None, form: str) -> str:
            return "not measured" if value is None else form.format(value)

        frames = None if self.lag is None else self.lag * self.frame_rate
        tilt = {
            "Degrees tilted for one": shown(self.tilt_scale, "{:.2f}"),
            "Backlash of the tilt": shown(self.tilt_backlash, "{:.1f} degrees"),
        }
        return {
            "Camera": f"{self.camera}, {self.width} x {self.height}, {self.frame_rate:.0f} fps",
            "Locked": ", ".join(self.locked) or "nothing",
            "Noise": f"{self.noise:.4f}",
            "Lag": shown(self.lag, f"at most {{:.2f}} s, or {shown(frames, '{:.0f}')} frames"),
            "Drift of exposure": f"{self.drift:.1%}",
            "Table moves": "yes" if self.moves else "no",
            "Backlash": shown(self.backlash, "{:.1f} degrees"),
            "First picture back after": shown(self.turn, "{:.1f} degrees"),
            "units_per_degree": shown(self.units_per_degree, "{:.5g}"),
        } | (tilt if self.tilt_scale else {})


def check_rig(rig: Rig, on_stage: Callable[[str], None] = lambda stage: None) -> Checkup:
    """Turn the table with a lopsided object on it, and measure camera and table by each other."""
    scanner, camera = rig.scanner, rig.scanner.camera
    found = Checkup(camera.name, *rig.shape, scanner.frame_rate, list(camera.locked), rig.noise)
    try:
        with rig.moving():
            on_stage("Does the table move?")
            if rig.by_hand:
                rig.capture(0)
                rig.capture(97)
                rig.confirm()
            rig.watchdog.start()
            found.moves = True
            if rig.watchdog.landmarks:
                _check_motor(rig, found, on_stage)
                found.lag = scanner.lag
            if rig.tilt and not found.problems:  # the table's turns are what it is measured by
                on_stage("Does the tilt axis go where it is told?")
                _check_tilt(rig, rig.tilt, found)
    except RunError as error:
        found.problems.append(str(error))
    found.drift = float(np.ptp(scanner.exposures) / np.mean(scanner.exposures))
    rig.record_check(passed=not found.problems)
    return found


def _check_motor(rig: Rig, found: Checkup, on_stage: Callable[[str], None]) -> None:
    scanner, settings = rig.scanner, rig.settings.table
    mark = rig.watchdog.best_landmark()
    rig.table.run_up = max(settings.run_up, _WIDEST_BACKLASH)

    on_stage("Does a turn bring the first picture back?")
    turn = found.turn = measure_turn(scanner, mark)
    found.units_per_degree = float(f"{settings.units_per_degree * turn / 360:.5g}")
    if abs(turn - 360) <= _CLOSURE + rig.table.resolution:
        found.units_per_degree = settings.units_per_degree
    else:
        folds = round(360 / turn)
        symmetric = folds > 1 and abs(folds * turn - 360) < 2
        found.problems.append(
            f"The first picture comes back after {turn:.1f} degrees, not 360. Set "
            f"units_per_degree = {found.units_per_degree:g} under [table]"
            + (f", unless the object looks the same from {folds} sides." if symmetric else ".")
        )

    on_stage("How much backlash is there?")
    rig.table.run_up = 1.5 * _WIDEST_BACKLASH * turn / 360
    found.backlash = _measure_backlash(
        scanner, rig.table, mark.target, _WIDEST_BACKLASH * turn / 360
    )
    found.backlash *= 360 / turn
    rig.table.run_up = settings.run_up
    _judge_backlash(found, found.backlash, rig.table)


def _check_tilt(rig: Rig, tilt: TiltAxis, found: Checkup) -> None:
    found.tilt_scale = check_scale(rig.scanner, tilt)
    if found.tilt_scale is None:
        found.problems.append(
            "This object has too little pattern to measure the tilt by. Check the rig with a "
            "lopsided object that is patterned all round, such as a printed box."
        )
        return
    rig.watchdog.start_tilting(tilt)
    middle = (tilt.low + tilt.high) / 2
    found.tilt_backlash = _measure_backlash(rig.scanner, tilt, middle, tilt.run_up)
    _judge_backlash(found, found.tilt_backlash, tilt)
    rig.scanner.tilt_to(tilt.high)  # a scan may go to both limits, so nothing may be in the way
    rig.scanner.tilt_to(tilt.low)
    rig.watchdog.confirm()


def _judge_backlash(found: Checkup, backlash: float, axis: Axis) -> None:
    if backlash > 0.8 * axis.run_up:
        found.problems.append(
            f"The backlash of {backlash:.1f} degrees is too much for the run-up. Tighten the "
            f"drive, or set run_up = {2 * backlash:.0f} under [{axis.name}]."
        )


def _measure_backlash(scanner: Scanner, axis: Axis, mark: float, widest: float) -> float:
    """Arrive from the wrong side, and find how far past the mark the axis stayed."""

    def from_beyond() -> None:
        axis.move(axis.snap(mark + axis.run_up))
        axis.move(mark)

    usual, late = scanner.look(mark, axis), scanner.watch(from_beyond)
    if not scanner.differ(late, usual):
        return 0.0
    trials = np.linspace(mark, axis.snap(mark + widest), 7).tolist()
    best = min(trials, key=lambda target: distance(scanner.look(target, axis), late))
    return max(0.0, home_in(scanner, late, axis, best, widest / 12) - mark)
