"""Damaged replies and rig files end in a right result or in one of our errors, and never hang.

Replies have no checksum, so a few other seeds turn one number into another, which nothing can see.
"""

import random
from contextlib import suppress

import pytest

from active_vision import InputError, RunError
from active_vision.turntables.rig import TableSettings
from active_vision.turntables.rig.axis import Axis
from active_vision.turntables.rig.discovery import Device, write_rig_file
from active_vision.turntables.rig.drivers import find_driver, grbl, link, marlin
from active_vision.turntables.rig.rehearsal.motor import STEPS_PER_DEGREE, Motor
from active_vision.turntables.rig.rehearsal.session import DIALECTS
from active_vision.turntables.rig.settings import RigSettings
from active_vision.turntables.settings import read_settings

JUNK = [b"", b"\n", b"\x00", b"\xff", b"-", b".", b",", b":", b"|", b"<", b">", b"9" * 400, b"nan"]
JUNK += [b"ok\n", b"Count", b"WPos:", b"WCO:1", b'"', b"=", b"[", b"]", b"#", b"true", b"1e999"]


def damage(data, chance):
    at = chance.randrange(len(data))
    return data[:at] + chance.choice(JUNK) + data[at + chance.choice([0, 1, 1, 6]) :]


class NoisyLine:
    """A port to a simulated controller, and the clock of both. It damages some replies."""

    def __init__(self, dialect, seed):
        self.now, self.waiting, self.chance = 0.0, b"", random.Random(seed)
        self.firmware = DIALECTS[dialect](Motor(self.monotonic))
        self.write, self.close = self.firmware.receive, lambda: None

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds
        assert self.now < 600, "the driver hangs"

    @property
    def in_waiting(self):
        if said := self.firmware.poll():
            self.waiting += damage(said, self.chance) if self.chance.random() < 0.1 else said
        return len(self.waiting)

    def read(self, count):
        self.sleep(0.001 if self.waiting else 0.02)
        data, self.waiting = self.waiting[:count], self.waiting[count:]
        return data


@pytest.mark.parametrize("dialect", DIALECTS)
def test_damaged_replies(monkeypatch, dialect):
    settings = TableSettings(driver=dialect.removesuffix("hal"), port="noisy", timeout=1, speed=200)
    finished = 0
    for seed in range(150):
        line = NoisyLine(dialect, seed)
        monkeypatch.setattr(link.serial, "serial_for_url", lambda *_, line=line, **__: line)
        for module in (grbl, link, marlin):
            monkeypatch.setattr(module, "time", line)
        with suppress(InputError, RunError):
            table = Axis(find_driver(settings.driver)(settings))
            table.move(40)
            table.move(10)
            assert line.firmware.axes["X"].count / STEPS_PER_DEGREE == pytest.approx(10, abs=0.4), (
                seed
            )
            finished += 1
    assert 15 < finished < 150


def test_damaged_rig_files(tmp_path):
    camera = Device("rtsp://me:hunter2@camera.test/live", "")
    write_rig_file(path := tmp_path / "rig.toml", "grbl", [camera], [Device("absent", "")])
    lines = (
        line.removeprefix(b"# ").split(b"#")[0].strip() for line in path.read_bytes().split(b"\n")
    )
    clean = b"\n".join(line for line in lines if b" = " in line or line.startswith(b"["))
    chance, refused = random.Random(0), 0
    for _ in range(600):
        path.write_bytes(damage(clean, chance))
        try:
            table = read_settings(path, RigSettings).table
        except InputError as error:
            assert "hunter2" not in str(error)
            refused += 1
        else:
            assert 0 < table.feed < 1e12
            assert (table.baud or 0) < 2**31
    assert 300 < refused < 600
