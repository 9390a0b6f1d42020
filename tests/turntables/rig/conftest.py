from contextlib import ExitStack
from functools import partial

import pytest

from active_vision.turntables.rig import scanner
from active_vision.turntables.rig.rehearsal import Faults, Rehearsal
from tests.turntables.rig.objects import LOPSIDED
from tests.turntables.rig.virtual import World


@pytest.fixture
def world(monkeypatch):
    return partial(World, monkeypatch)


@pytest.fixture
def rehearsal(tmp_path, monkeypatch):
    """Starts a simulated rig with a fast table. Its rig file is `.file`."""
    monkeypatch.setattr(scanner, "_CLOCK_TICK", 0)  # these streams have no time stamp

    def start(dialect="grbl", scene=LOPSIDED, camera="", table="speed = 2000", tilt=None, **faults):
        rig = stack.enter_context(Rehearsal(scene, dialect, Faults(**faults), 60, tilt))
        rig.file = tmp_path / "bench.toml"
        rig.file.write_text(
            f'[camera]\ndevice = "{rig.webcam.url}"\nsettle = 0.06\n{camera}\n'
            f'[table]\ndriver = "{rig.driver}"\nport = "{rig.port}"\nbaud = 115200\n{table}\n'
        )
        return rig

    with ExitStack() as stack:
        yield start
