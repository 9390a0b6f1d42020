"""Files saved at format 2 must open for ever. Never remake them."""

from pathlib import Path

import numpy as np
import pytest

from active_vision import Eigenspace, Gallery, load_run, open_source
from tests.drum import Drum
from tests.subspace.streams import turning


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


def test_eigenspace_that_weighs_and_forgets():
    """It saw eight samples of weights 1 to 8, with a forgetting factor of 0.9."""
    space = Eigenspace.load(Path(__file__).parent / "format-2" / "eigenspace.npz")
    samples = turning(12, 20)
    space.partial_fit(samples[8:])
    weights = np.r_[1:9, 1, 1, 1, 1] * 0.9 ** np.arange(12)[::-1]
    variances = np.linalg.eigvalsh(np.cov(samples.T, aweights=weights))[::-1]
    assert space.explained_variance_ == pytest.approx(variances[:3])
    assert space.explained_variance_ratio_ == pytest.approx(variances[:3] / variances.sum())
    assert space.coefficients_.shape == (12, 3)
