from functools import cache

import numpy as np
import pytest

from active_vision import Explorer, InputError, RunError, ViewSpace, explore, load_run, open_source
from active_vision.exploration import Morph, Morphing
from active_vision.exploration.predictors import MorphRecord
from active_vision.exploration.view_cache import ViewCache
from active_vision.report.facts import run_facts
from tests.drum import Drum
from tests.exploration.curves import Painted, angles, laps, widest_gap


@pytest.fixture(scope="module")
def teapot():
    with open_source("teapot", size=64, step=2) as table:
        return ViewCache.take(table)


@cache
def sliding(angle, elevation=0.0):
    """Sharp discs that go to and fro. Flow follows them, and no mix of captures does."""
    y, x = np.mgrid[:40, :64]
    turned = np.radians(angle + np.array([0, 130, 250]))[:, None, None]
    apart = np.hypot(x - 32 - 16 * np.sin(turned), y - np.array([7, 20, 33])[:, None, None])
    return 0.2 + 0.6 * np.clip(5.5 + elevation / 20 - apart, 0, 1).sum(axis=0)


def test_it_meets_the_threshold_with_far_fewer_captures_and_no_larger_a_basis(teapot):
    run, refined, doubled = (teapot.replay(0.03, name) for name in ("morph", "refine", "doubling"))
    views = np.array([view.picture.ravel() for view in teapot.views.values()], float)
    basis = run.eigenspace.components_
    worst = np.sqrt(np.mean((views - views @ basis.T @ basis) ** 2, axis=1)).max()
    assert worst == pytest.approx(run.verification.worst_residual)
    assert 0.5 * 0.03 < worst <= 0.03
    assert worst <= run.estimated_worst_residual <= 0.03  # it is wary of small pictures
    assert len(run.captures) < min(len(refined.captures) / 1.4, len(doubled.captures) / 2.5)
    assert len(run.captures) < run.dimension <= doubled.dimension
    assert laps(run) <= 3


def test_its_estimate_is_near_the_truth_at_the_usual_size():
    with open_source("train", step=3) as table:
        run = explore(table, 0.04, "morph", verify=True)
    assert run.estimated_worst_residual == pytest.approx(run.verification.worst_residual, rel=0.2)


def test_captures_gather_where_something_appears():
    def paint(angle, elevation):
        flicker = np.random.default_rng(round(angle / 3)).uniform(-0.2, 0.2, (40, 64))
        return sliding(angle) + flicker * (80 < angle < 170) * (np.arange(64) < 8)

    taken = angles(explore(Painted(paint, step=2), 0.025, "morph"))
    inside = np.count_nonzero((taken > 80) & (taken < 170))
    assert inside / 90 > 2 * (len(taken) - inside) / 270


def test_it_learns_from_captures_that_prove_its_morphs_wrong(monkeypatch):
    """Bars that move on by their own spacing between the first captures seem to stand still."""

    class Listed(Morph):
        def survey(self, scan):
            return [*range(0, 360, 20), *range(10, 180, 20)]

        def moves(self, scan):
            return iter(())

    def bound(speed):
        def paint(angle, elevation):
            bars = 0.2 * np.sin(np.arange(64) * np.pi / 4 + speed * np.radians(angle))
            return np.vstack([sliding(angle), np.full((12, 64), 0.2), np.tile(0.3 + bars, (20, 1))])

        explorer = Explorer(ViewSpace.ring(2), 0.02, Listed())
        while (pose := explorer.ask()) is not None:
            explorer.tell(paint(*pose))
        return Morphing().bound(MorphRecord.of(explorer.scan).terms(explorer.scan, 0))[-1]

    taught = bound(speed=18), bound(speed=0)
    monkeypatch.setattr(MorphRecord, "surprise", 0)
    assert taught[0] > 1.5 * bound(speed=18)
    assert taught[1] < 1.1 * bound(speed=0)


def test_only_captures_are_saved_as_views_and_all_of_them_are(tmp_path):
    table = Drum(step=3)
    run = explore(table, 0.01, "morph", out=tmp_path, verify=True)
    assert run.eigenspace.n_samples_seen_ > len(run.captures) == len(run.kept)
    assert run.verification.worst_salient_residual == run.verification.worst_residual
    assert "With the salient views alone" not in run_facts(run)
    with open_source(tmp_path) as saved:
        assert sorted(saved.stops()) == sorted(angles(run))
    assert load_run(tmp_path).dimension == run.dimension


def test_a_resumed_run_or_one_looked_at_midway_makes_the_same_moves(tmp_path):
    whole = explore(Drum(step=3), 0.014, "morph")
    with pytest.raises(RunError):
        explore(Drum(step=3, fails_at=11), 0.014, "morph", out=tmp_path)
    resumed = explore(Drum(step=3), 0.014, "morph", out=tmp_path, resume=True)
    explorer = Explorer(ViewSpace.ring(3), 0.014, Morph())
    while (pose := explorer.ask()) is not None:
        if explorer.tell(Drum().capture(pose.angle)) and len(explorer.scan.captures) in (1, 2, 10):
            assert explorer.result().shortfall
    assert len(whole.captures) > 11
    assert list(angles(whole)) == list(angles(resumed)) == list(angles(explorer.result()))


@pytest.mark.parametrize("views", [1, 2, 3, 14])
def test_it_spends_the_views_asked_for(views):
    assert len(explore(Painted(sliding, step=3), None, "morph", views=views).captures) == views


def test_it_works_on_arcs_and_rings_with_slip_noise_and_max_gap():
    arc = Painted(sliding, angles=np.arange(300, 421, 2), whole_turn=False, slip=0.4, noise=0.003)
    assert explore(arc, 0.03, "morph", verify=True).threshold_reached
    run = explore(Painted(sliding, step=4), 0.04, "morph", elevations=[0, 20], verify=True)
    assert run.verification.worst_residual < 1.15 * 0.04
    assert widest_gap(explore(Painted(sliding, step=4), 0.2, "morph", max_gap=20)) <= 20


def test_it_goes_on_past_poses_out_of_reach_and_takes_a_still_object():
    explorer = Explorer(ViewSpace.ring(5), 0.02, "morph")
    while (pose := explorer.ask()) is not None:
        explorer.skip() if pose.angle < 100 else explorer.tell(np.zeros((8, 8), np.uint8))
    assert len(explorer.result().captures) <= 8


def test_what_it_cannot_morph_is_refused_before_anything_moves():
    with pytest.raises(InputError, match="For the sphere"):
        Explorer(ViewSpace.sphere(), 0.05, "morph")
    with pytest.raises(InputError, match="For features"):
        Explorer(ViewSpace.ring(), 0.05, "morph", features=np.ravel)
