"""A second axis gives true pictures, keeps within its limits, and is guarded like the table."""

import math
import re
import signal
import threading
from contextlib import closing

import numpy as np
import pytest

from active_vision import InputError, RunError, explore, open_source
from active_vision.turntables.rig import TableSettings, check_rig
from active_vision.turntables.rig.axis import Axis, TiltAxis
from active_vision.turntables.rig.drivers import find_driver
from active_vision.turntables.rig.elevation import elevation_seen
from active_vision.turntables.rig.settings import TiltSettings
from tests.turntables.rig.objects import GLOBE, globe
from tests.turntables.rig.virtual import Arm

LIMITS = {"low": 0, "high": 60, "start": 0}
PLAN = {"threshold": 0.1, "policy": "even", "views": 8, "sphere": (0, 60)}


@pytest.fixture
def bench(world, tmp_path):
    """A virtual rig that tilts. `.rig()` opens it, as if it had passed `rig check` or not."""

    def build(scene=GLOBE, arm=None, **faults):
        def rig(checked=True, tilt=None, **options):
            tilt = LIMITS | {"speed": 200} | (tilt or {})
            opened = made.open({"settle": 0}, {"speed": 2000}, record, tilt, **options)
            opened.record_check(checked)
            return opened

        made, record = world(scene, **{"lag": 0, "noise": 0.004} | faults), tmp_path / "rig.checked"
        made.arm, made.rig, made.marker = Arm(made, **arm or {}), rig, tmp_path / "rig.tilted"
        return made

    return build


def scan(bench, on_capture=None, options=None, **plan):
    with bench.rig(**options or {}) as rig:
        return explore(rig, on_capture=on_capture, **PLAN | plan)


def after(count, action):
    taken = []
    return lambda *_: taken.append(0) or (len(taken) == count and action())


def assert_true(run, scene=GLOBE, tolerance=0.015):
    for capture in run.captures:
        truth = scene(*capture.pose)[..., 0] / 255
        assert np.sqrt(np.mean((capture.image - truth) ** 2)) < tolerance, capture.pose


def assert_within(bench, slack=0.06):
    low, high = bench.arm.reach
    assert -slack <= low <= high <= 60 + slack


@pytest.mark.parametrize("camera_tilts", [True, False])
def test_a_sphere_is_scanned_within_the_limits_and_the_axis_is_parked(bench, camera_tilts):
    bench = bench(scene := globe(camera_tilts=camera_tilts), lag=0.2)
    run = scan(bench, options={"checked": camera_tilts}, policy="refine")
    assert len({capture.elevation for capture in run.captures}) > 2
    assert_true(run, scene)
    assert_within(bench)
    assert bench.arm.angle == pytest.approx(0)
    assert not bench.marker.exists()


def test_rings_are_verified_and_backlash_is_the_same_from_either_side(bench):
    bench, errors = bench(arm={"backlash": 2, "angle": 30}), []
    run = scan(
        bench,
        lambda capture, view: errors.append(bench.arm.angle - view.elevation),
        {"tilt": {"start": 30}, "step": 60},
        sphere=None,
        elevations=[30, 60, 10],
        verify=True,
    )
    assert len(run.verification.residuals) == 18
    assert np.ptp(errors) < 0.12


@pytest.mark.parametrize(
    "drift",
    [
        {},
        {"gain": lambda t: 1 + 0.2 * math.sin(t / 9)},
        {"offset": lambda t: 0.07 * math.sin(t / 9)},
    ],
)
def test_exposure_is_matched_though_the_background_moves(bench, drift):
    run = scan(bench(noise=0, **drift))
    images = np.array([capture.image for capture in run.captures]).ravel()
    truths = np.array([GLOBE(*capture.pose)[..., 0] / 255 for capture in run.captures]).ravel()
    # All take the brightness of the first, so undo that one common change before comparing.
    assert np.std(np.polyval(np.polyfit(images, truths, 1), images) - truths) < 0.005
    assert drift or np.std(images - truths) < 0.002


@pytest.mark.parametrize("plan", [{"sphere": (0, 61)}, {"sphere": None, "elevations": [20, -1]}])
def test_elevations_past_the_limits_are_refused_before_anything_moves(bench, plan):
    bench = bench()
    with pytest.raises(InputError, match="outside the rig's limits"):
        scan(bench, **plan)
    with pytest.raises(InputError, match="outside the rig's limits"):
        bench.rig().capture(0, math.nan)
    assert bench.targets == bench.arm.targets == []


@pytest.mark.parametrize("count", [0, 3, 8])
@pytest.mark.parametrize("fault", ["tilt", "table", "camera"])
def test_a_jam_or_a_freeze_stops_the_run_and_the_next_until_the_axis_is_back(bench, fault, count):
    def strike():
        bench.arm.seized, bench.seized = fault == "tilt", fault == "table"
        bench.freeze = "noisy" if fault == "camera" else None

    bench = bench()
    count or strike()
    with pytest.raises(RunError, match="jammed"):
        scan(bench, after(count, strike))
    assert_within(bench)
    if count:
        with pytest.raises(InputError, match=r"Put it at 0 degrees.*rig\.tilted"):
            bench.rig()
        bench.rig(tilt={"homed": True})


@pytest.mark.parametrize(("side", "at"), [("jam", 25), ("jam", 57), ("floor", 35), ("floor", 3)])
def test_an_obstacle_stops_the_run_before_the_lost_steps_carry_the_axis_far(bench, side, at):
    start = 0 if side == "jam" else 60
    bench = bench(arm={side: at, "angle": start})
    with pytest.raises(RunError, match="jammed"):
        scan(bench, options={"tilt": {"start": start}}, policy="refine")
    assert_within(bench, slack=5)


@pytest.mark.parametrize("slip", [-2, 4])
def test_a_slip_stops_the_run(bench, slip):
    bench = bench()
    with pytest.raises(RunError, match="slipped"):
        scan(bench, after(4, lambda: bench.arm.turn(slip, 0.01)))


@pytest.mark.parametrize("gear", [1 / 16, 0.5, 0.7, 1.6, 4, -1])
def test_a_wrong_scale_is_named_before_the_axis_passes_a_limit(bench, gear):
    bench = bench(arm={"gear": abs(gear), "angle": 20})
    settings = {"start": 20, "units_per_degree": math.copysign(1, gear)}
    with pytest.raises(RunError, match=r"tilt\.units_per_degree") as refusal:
        scan(bench, options={"checked": False, "tilt": settings})
    advice = float(re.search(r"about (\S+),", str(refusal.value))[1])
    assert advice == pytest.approx(abs(gear), rel=0.25)
    assert_within(bench)


def test_a_wrong_start_is_refused_before_the_axis_moves(bench):
    bench = bench(arm={"angle": 25})
    with pytest.raises(RunError, match=r"about 2\d degrees, but tilt\.start is 0"):
        scan(bench)
    assert bench.arm.targets == []


def test_a_faint_object_needs_a_checked_rig(bench):
    bench = bench(globe(contrast=4), noise=0)
    with pytest.raises(RunError, match="rig check"):
        scan(bench, options={"checked": False})
    assert bench.arm.targets == []
    assert len(scan(bench).captures) == 8


def test_rig_check_measures_the_tilt(bench):
    bench = bench(arm={"backlash": 1.5})
    with bench.rig(checked=False) as rig:
        found = check_rig(rig)
        assert found.problems == []
        assert rig.checked
    assert found.tilt_scale == pytest.approx(1, abs=0.1)
    assert found.tilt_backlash == pytest.approx(1.5, abs=0.3)
    assert not bench.marker.exists()
    bench.arm.jam = 50
    assert "jammed" in check_rig(bench.rig()).problems[0]


def test_nothing_moves_after_ctrl_c(bench):
    def interrupt():
        moves.append(len(bench.arm.targets))
        raise KeyboardInterrupt

    bench, moves = bench(), []
    with pytest.raises(KeyboardInterrupt):
        scan(bench, after(1, interrupt), sphere=None, elevations=[30])
    assert moves == [len(bench.arm.targets)]
    assert bench.marker.exists()


@pytest.mark.parametrize(
    ("fault", "misplaced"), [("unplugged", 0), ("unplugged", 2.5), ("slip", -1.5)]
)
def test_a_scan_is_resumed_once_the_axis_is_put_back_by_hand(bench, tmp_path, fault, misplaced):
    def strike():
        bench.arm.turn(-4, 0.01) if fault == "slip" else setattr(bench, fault, True)

    bench, plan = bench(), {"out": tmp_path / "run", "sphere": (10, 50)}
    with pytest.raises(RunError):
        scan(bench, after(5, strike), **plan)
    bench.unplugged = False
    bench.turn(77, 0.1)
    bench.arm.turn(misplaced - bench.arm.angle, 0.1)
    bench.marker.unlink()
    assert_true(scan(bench, bench.when(0), resume=True, **plan), tolerance=0.02)
    assert len(bench.seen) in (3, 4)  # the last capture before a fault may be doubted


def test_an_automatic_crop_holds_the_object_at_every_elevation(bench):
    def rising(angle, elevation):
        picture = np.full((128, 96, 3), 100, np.uint8)
        picture[(top := 10 + round(elevation / 2)) : top + 64, 16:80] = ball(angle, elevation)
        return picture

    ball = globe(camera_tilts=False)
    _, top, _, height = bench(rising).rig(crop="auto").crop
    assert 5 < top <= 16 and 98 <= top + height < 110


@pytest.mark.parametrize("turns", range(4))
def test_the_elevation_of_a_rendered_scene_is_measured_however_the_camera_is_mounted(turns):
    with open_source("train") as scene:
        seen = elevation_seen(lambda angle: np.rot90(scene.capture(angle, 35).picture, turns))
    assert seen == pytest.approx(35, abs=4)


def test_the_outline_of_a_plain_object_is_not_taken_for_its_pattern():
    with open_source("duck") as scene:
        seen = elevation_seen(lambda angle: scene.capture(angle, 60).picture)
    assert seen is None or seen == pytest.approx(60, abs=4)


def test_a_whole_scan_through_a_serial_port_and_a_stream(rehearsal):
    rig = rehearsal(scene=GLOBE, tilt=(0, 60), noise=0.004, lag=2)
    with rig.file.open("a") as file:
        file.write("[tilt]\nlow = 0\nhigh = 60\nstart = 0\nspeed = 2000")
    with open_source(rig.file) as table:
        table.record_check(passed=True)
        run = explore(table, 0.1, "even", views=4, elevations=[0, 40])
    assert run.elevations == (0, 40)
    assert_true(run, tolerance=0.02)
    assert rig.arm.angle == pytest.approx(0, abs=0.06)


def axes(rig, **table):
    settings = TableSettings(driver=rig.driver, port=rig.port, baud=115200, speed=3000, **table)
    driver, tilt = find_driver(rig.driver)(settings), TiltSettings(**LIMITS, speed=600)
    second = driver.second_axis(settings.model_copy(update=tilt.motor))
    return driver, Axis(driver), TiltAxis(second, tilt, None)


@pytest.mark.parametrize("dialect", ["grbl", "grblhal", "marlin"])
def test_both_axes_outlast_ctrl_c_and_no_line_passes_a_limit(rehearsal, dialect):
    rig = rehearsal(dialect)
    driver, table, tilt = axes(rig, setup=["G92 X5 Y-30"])
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    with closing(driver):
        for elevation in (0.3, 0.6, 60, 59.7, 1, 40):
            tilt.approach(elevation)
            table.approach(2 * elevation)
        sent = [float(y) + 30 for y in re.findall(rb"G1 Y(\S+)", rig.heard)]
        assert -0.001 < min(sent) <= max(sent) < 60.001
        with pytest.raises(KeyboardInterrupt):  # Grbl's stop is a reset, which undoes G92
            threading.Timer(
                0.1, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)
            ).start()
            table.move(30000)
        stopped = rig.true_angle()
        tilt.approach(20)
    signal.signal(signal.SIGINT, usual)
    assert (rig.true_angle(), rig.arm.angle) == pytest.approx((stopped, 20), abs=0.12)


@pytest.mark.parametrize(
    ("driver", "tilt", "message"),
    [
        ("grbl", "low = 0\nhigh = 60", "tilt.start"),
        ("grbl", "low = 60\nhigh = 0\nstart = 0", "above low"),
        ("grbl", "low = 10\nhigh = 60\nstart = 0", "between low and high"),
        ("grbl", "low = 0\nhigh = 60\nstart = 0\naxis = 'x'", "differ from table.axis"),
        ("grbl", "low = 0\nhigh = 60\nstart = 0\naxis = 'A'", "no A axis"),
        ("horus", "low = 0\nhigh = 60\nstart = 0", "no second axis"),
    ],
)
def test_a_bad_tilt_is_refused_by_name(rehearsal, driver, tilt, message):
    rig = rehearsal(driver, table=f"[tilt]\n{tilt}")
    with pytest.raises(InputError, match=message):
        open_source(rig.file)
