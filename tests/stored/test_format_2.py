"""A gallery and a journal saved at format 2 must open for ever. Never remake them."""

from pathlib import Path

import pytest

from active_vision import Gallery, load_run, open_source
from tests.drum import Drum


def test_gallery():
    gallery = Gallery.load(Path(__file__).parent / "format-2" / "gallery.npz")
    with open_source("rocket", size=32) as rocket, open_source("duck", size=32) as duck:
        gallery.enroll("duck", [duck.capture(angle).picture for angle in range(0, 360, 45)])
        matches = [gallery.recognize(table.capture(90).picture) for table in (rocket, duck)]
    assert [match.name for match in matches] == ["rocket", "duck"]
    assert matches[0].angle == pytest.approx(90, abs=2)


def test_run_with_floats_masks_cameras_and_a_skip():
    run = load_run(Path(__file__).parent / "format-2" / "run")
    assert (run.skipped, run.float_pictures, len(run.kept)) == (((120, 0),), True, 5)
    for capture in run.captures:
        picture = Drum().capture(capture.angle).picture[::3, ::3] / 100
        assert capture.view.picture == pytest.approx(picture, abs=0.011)
        assert (capture.view.mask == (capture.view.picture > 1)).all()
        assert capture.view.camera.extrinsics.trace() == 4
