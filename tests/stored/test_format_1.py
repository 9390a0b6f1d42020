"""Files saved at format 1 must open for ever. Never remake them: add a folder for a new format."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from active_vision import (
    Eigenspace,
    Gallery,
    IncrementalLDA,
    InputError,
    Plan,
    load_run,
    load_sweep,
    open_source,
    sweep,
)
from active_vision.report.sweep import SweepReport
from active_vision.turntables import SourceOptions
from tests.drum import Drum, photograph

FOLDER = Path(__file__).parent / "format-1"
SAMPLES = np.array(
    [
        Drum(seed).capture(angle).picture[::3, ::3].ravel() / 255
        for seed in (0, 1)
        for angle in range(0, 360, 30)
    ]
)


def test_run():
    run = load_run(FOLDER / "run")
    assert (run.policy, run.threshold, run.dimension) == ("doubling", 0.05, len(run.salient))
    assert run.verification.angles.tolist() == list(range(0, 360, 60))
    for capture in run.salient:
        assert capture.image * 255 == pytest.approx(Drum().capture(capture.angle).picture, abs=1.01)
        assert run.eigenspace.residual(capture.image.ravel()) < 1e-9


def test_eigenspace():
    space = Eigenspace.load(FOLDER / "eigenspace.npz")
    values = np.linalg.svd(SAMPLES - SAMPLES.mean(axis=0), compute_uv=False)
    assert space.singular_values_ == pytest.approx(values[:3], rel=1e-3)
    assert space.coefficients_ == pytest.approx(space.transform(SAMPLES), abs=1e-2)
    assert space.explained_variance_ == pytest.approx(values[:3] ** 2 / 23, rel=2e-3)
    shares = values[:3] ** 2 / (values @ values)  # known, since all the rest is still spare
    assert space.explained_variance_ratio_ == pytest.approx(shares, rel=2e-3)
    header, arrays = space.truncated(2).to_state()
    del arrays["discarded"]
    with pytest.raises(InputError, match="format 1"):
        _ = Eigenspace.from_state(header, arrays).explained_variance_ratio_


def test_discriminant():
    assert list(IncrementalLDA.load(FOLDER / "lda.npz").predict(SAMPLES[11:13])) == ["a", ("b", 2)]


def test_gallery():
    with open_source("rocket", size=32) as table:
        match = Gallery.load(FOLDER / "gallery.npz").recognize(table.capture(90).picture)
    assert (match.name, match.angle) == ("rocket", pytest.approx(90, abs=2))


def test_a_sweep_loads_and_resumes_beside_a_new_source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(Path(__file__).parent / "format-1/sweep", "out")
    rows = load_sweep("out").rows
    assert (len(rows), rows[0]["source"], rows[0]["threshold"]) == (16, "drum", 0.05)
    with pytest.raises(InputError, match="does not hold these runs"):
        load_sweep("out").captures()
    sources = ["drum", str(photograph(Path("new"), step=30))]  # the first is no longer there
    plan, report = (
        Plan((0.05, 0.1), (0, 90), options=SourceOptions(8)),
        SweepReport(Path("out"), sources),
    )
    resumed = sweep(sources, plan, "out", resume=True, jobs=1, details=0, on_source=report.add)
    assert resumed.records(source="drum") == rows
    assert {capture["source"] for capture in resumed.captures()} == {"new"}
    assert "One run in full" in report.write(resumed).read_text()
