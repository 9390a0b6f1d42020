"""Whole scans through real pyserial and real `cv2.VideoCapture`, in real time."""

import errno
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import cv2
import pytest
from click.testing import CliRunner

from active_vision import RunError, explore, open_source
from active_vision.cli import app
from active_vision.turntables.rig import scanner
from tests.turntables.rig.objects import LOPSIDED, PLAIN, angle_error

VIEWS = 6
PLAN = ["--policy", "even", "--views", VIEWS]


def scan(rig, on_capture=None, options=None, checked=True, **keywords):
    """A rig that has not been `checked` ends with some more looks, for extra turns."""
    with open_source(rig.file, **options or {}) as table:
        table.record_check(checked)
        return explore(table, None, "even", views=VIEWS, on_capture=on_capture, **keywords)


def after(count, action):
    taken = []

    def on_capture(capture, view):
        taken.append(capture)
        if len(taken) == count:
            action()

    return on_capture


def assert_true(folder, tolerance=0.5):
    captures = json.loads((folder / "run.json").read_text())["captures"]
    assert [round(capture["angle"]) for capture in captures] == list(range(0, 360, 360 // VIEWS))
    for number, capture in enumerate(captures):
        picture = cv2.imread(str(folder / f"journal/{number:04d}.png"))
        assert angle_error(LOPSIDED, picture, capture["angle"]) <= tolerance


@contextmanager
def command(*words, before=""):
    program = f"{before}\nfrom active_vision.cli import main; main()"
    with subprocess.Popen(
        [sys.executable, "-c", program, *map(str, words)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.01)


@pytest.mark.parametrize("dialect", ["grbl", "grblhal", "marlin", "horus"])
def test_a_scan_is_true_despite_lag_noise_drift_backlash_and_vibration(
    rehearsal, dialect, tmp_path
):
    rig = rehearsal(dialect, lag=6, noise=0.01, drift=0.1, backlash=2, vibration=1)
    run = scan(rig, checked=dialect != "grbl", out=tmp_path / "run")
    assert 0.005 < run.noise < 0.015
    assert_true(tmp_path / "run", tolerance=1.75)  # zero lay in the middle of the backlash


def test_a_frozen_camera_stops_the_run(rehearsal, monkeypatch):
    monkeypatch.setattr(scanner, "LONGEST_LAG", 1.0)
    rig = rehearsal(noise=0.01)
    with pytest.raises(RunError, match="is frozen"):
        scan(rig, after(2, lambda: setattr(rig.webcam, "frozen", True)))


def test_a_featureless_object_is_scanned_on_the_users_word(rehearsal, monkeypatch):
    monkeypatch.setattr(scanner, "_ASSUMED_LAG", 0.1)  # this stream has none
    assert (
        len(scan(rehearsal(scene=PLAIN, noise=0.005), options={"featureless": True}).salient) == 1
    )


def test_a_jam_exits_1_and_resumes_with_no_password_shown_and_no_pybullet(rehearsal, tmp_path):
    rig, out = rehearsal(noise=0.01, lag=3, jam=150), tmp_path / "run"
    address = rig.webcam.url.replace("//", "//me:hunter2@") + "?pwd=hunter2"
    rig.file.write_text(rig.file.read_text().replace(rig.webcam.url, address))
    without_pybullet = "import sys; sys.modules['pybullet'] = None"
    with command("explore", rig.file, *PLAN, "--out", out, before=without_pybullet) as process:
        said = process.stdout.read()
        assert process.wait() == 1
    assert all(word in said for word in ("jammed", "frozen", "--resume"))
    assert not (out / "run.json").exists()

    rig.platter.jam = None
    words = ("explore", rig.file, *PLAN, "--out", out, "--resume")
    with command(*words, before=without_pybullet) as process:
        said += process.stdout.read()
        assert process.wait() == 0, said
    assert_true(out)
    assert "Traceback" not in said
    assert "hunter2" not in said
    assert not [path for path in out.rglob("*.*") if b"hunter2" in path.read_bytes()]


def test_an_unplugged_camera_loses_nothing(rehearsal, tmp_path):
    rig, out = rehearsal("marlin", noise=0.01), tmp_path / "run"
    with pytest.raises(RunError, match="stopped sending"):
        scan(rig, after(4, lambda: setattr(rig.webcam, "plugged", False)), out=out)
    rig.webcam.plugged = True
    rig.platter.angle -= 60  # back at the last capture, to keep the search short
    kept = (out / "journal/0003.png").read_bytes()
    scan(rig, out=out, resume=True)
    assert_true(out)
    assert (out / "journal/0003.png").read_bytes() == kept


def test_a_full_disk_loses_nothing(rehearsal, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    rig, out = rehearsal("horus", noise=0.01), tmp_path / "run"
    with monkeypatch.context() as disk, pytest.raises(OSError, match="No space"):
        scan(rig, after(3, lambda: disk.setattr(os, "fsync", full)), out=out)
    rig.platter.angle -= 60
    scan(rig, out=out, resume=True)
    assert_true(out)


def test_a_killed_scan_resumes_on_a_board_that_rebooted(rehearsal, tmp_path):
    rig, out = rehearsal(noise=0.01), tmp_path / "run"
    with command("explore", rig.file, *PLAN, "--out", out) as process:
        wait_for((out / "journal/0002.npz").exists, process)
    with rig.lock:
        rig.firmware.power_up()
        rig.platter.angle = 333.3
    scan(rig, out=out, resume=True)
    assert_true(out)


def test_rig_init(tmp_path, monkeypatch):
    from active_vision.turntables.rig import discovery

    monkeypatch.setattr(discovery, "list_cameras", lambda: [discovery.Device(1, "640 x 480")])
    result = CliRunner().invoke(app, ["rig", "init", str(tmp_path / "rig.toml")])
    assert result.exit_code == 0
    assert "1: 640 x 480" in result.stdout
    assert "device = 1" in (tmp_path / "rig.toml").read_text()


def test_rig_check_gives_the_scale(rehearsal):
    rig = rehearsal(gear=0.5, noise=0.005)
    result = CliRunner().invoke(app, ["rig", "check", str(rig.file), "--json"])
    assert isinstance(result.exception, RunError)
    assert json.loads(result.stdout)["units_per_degree"] == pytest.approx(0.5, rel=0.002)


def test_rig_simulate_serves_a_pybullet_scene(tmp_path):
    file = tmp_path / "rig.toml"
    faults = ["--lag", 4, "--drift", 0.05, "--backlash", 1, "--vibration", 0.5]
    with command("rig", "simulate", "--out", file, "--size", 32, *faults) as simulator:
        while "In another terminal" not in (line := simulator.stdout.readline()):
            assert line
        with open_source(file, size=32) as rig, open_source("duck", size=32) as duck:
            seen = rig.capture(40).picture
            errors = {a: cv2.norm(seen, duck.capture(a).picture) for a in range(0, 60, 5)}
        assert min(errors, key=errors.get) == 40
        simulator.send_signal(signal.SIGTERM)
        assert simulator.wait() == 0
    assert not file.exists()
