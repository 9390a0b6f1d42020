import json
import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from active_vision import Eigenspace, InputError, Policy, RunError, explore, load_run, open_source
from active_vision.exploration import Refine
from active_vision.exploration.view_cache import ViewCache
from active_vision.turntables import View
from tests.drum import Drum, photograph

POLICIES = ["doubling", "every", "refine", "even", "random"]


@pytest.mark.parametrize("policy", POLICIES)
def test_verification_is_that_of_the_saved_eigenspace(tmp_path, policy):
    run = explore(Drum(step=3), 0.04, policy, start=30, verify=True, out=tmp_path)
    views = np.array([Drum().capture(a).picture.ravel() / 255 for a in range(0, 360, 3)])
    basis = Eigenspace.load(tmp_path / "eigenspace.npz").components_
    residuals = np.sqrt(np.mean((views - views @ basis.T @ basis) ** 2, axis=1))
    record = json.loads((tmp_path / "run.json").read_text())
    assert record["verification"]["worst_residual"] == pytest.approx(residuals.max(), abs=1e-6)
    assert record["verification"]["mean_residual"] == pytest.approx(residuals.mean(), abs=1e-6)
    assert record["dimension"] == len(basis) == run.dimension
    if len(run.captures) < len(views):
        assert record["threshold_reached"] == (residuals.max() <= 0.04)


@pytest.mark.parametrize("repeatable", [True, False])
def test_the_salient_originals_are_saved_and_the_run_opens_again(tmp_path, repeatable):
    run = explore(Drum(repeatable=repeatable), policy="doubling", out=tmp_path)
    for entry in json.loads((tmp_path / "run.json").read_text())["captures"]:
        assert (entry["image"] is not None) == entry["salient"]
        if entry["salient"]:
            saved = cv2.imread(str(tmp_path / entry["image"]), cv2.IMREAD_UNCHANGED)
            assert np.array_equal(saved, Drum().capture(entry["angle"]).picture)
    again = load_run(tmp_path)
    assert (again.captures, again.threshold, again.probes) == (run.captures, run.threshold, 5)
    assert all(
        np.array_equal(a.image, b.image) for a, b in zip(again.captures, run.captures, strict=True)
    )


def test_a_run_of_a_later_format_is_refused(tmp_path):
    explore(Drum(step=30), 0.1, out=tmp_path)
    (tmp_path / "run.json").write_text('{"format": 99}')
    with pytest.raises(InputError, match="Upgrade"):
        load_run(tmp_path)


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("fails_at", [0, 3, 9])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, policy, fails_at):
    whole = explore(Drum(step=5), policy=policy)
    with pytest.raises(RunError):
        explore(Drum(step=5, fails_at=fails_at), policy=policy, out=tmp_path)
    assert not (tmp_path / "run.json").exists()
    taken = []
    resumed = explore(
        Drum(step=5),
        policy=policy,
        out=tmp_path,
        resume=True,
        on_capture=lambda c, _: taken.append(c),
    )
    assert (resumed.captures, resumed.threshold) == (whole.captures, whole.threshold)
    assert len(taken) == sum(capture.entry >= fails_at for capture in whole.captures)


def test_resuming_refuses_other_settings_and_another_object(tmp_path):
    with pytest.raises(RunError):
        explore(Drum(fails_at=5), 0.05, out=tmp_path)
    with pytest.raises(InputError, match=r"threshold was 0\.05 and is now 0\.06"):
        explore(Drum(), 0.06, out=tmp_path, resume=True)
    with pytest.raises(InputError, match="has changed"):
        explore(Drum(seed=1), 0.05, out=tmp_path, resume=True)


def test_resuming_a_finished_run_cannot_discard_its_verification(tmp_path):
    explore(Drum(step=10), 0.05, verify=True, out=tmp_path)
    with pytest.raises(InputError, match="verified"):
        explore(Drum(step=10), 0.05, out=tmp_path, resume=True)
    assert load_run(tmp_path).verification
    assert explore(Drum(step=10), 0.05, verify=True, out=tmp_path, resume=True).verification


def test_numpys_numbers_serve_as_settings(tmp_path):
    with open_source("duck", size=np.int64(16), step=np.int64(10)) as table:
        counts = {"start": np.int64(90), "views": np.int64(9), "max_gap": np.int64(60)}
        explore(table, np.float32(0.0625), out=tmp_path, **counts)
    run = load_run(tmp_path)
    assert (run.threshold, run.start, len(run.captures), run.source["size"]) == (0.0625, 90, 9, 16)


def test_whole_numbers_with_no_full_scale_are_refused():
    class Plain(Drum):
        def capture(self, angle, elevation=None):
            return View(super().capture(angle).picture.astype(int), angle)

    with pytest.raises(InputError, match="uint8"):
        explore(Plain())


def test_no_capture_is_made_for_a_folder_that_cannot_take_it(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    table = Drum()
    for out in (tmp_path, tmp_path / "notes.txt" / "run"):
        with pytest.raises(InputError):
            explore(table, out=out)
    assert table.visited == []
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"threshold": 0}, "above 0"),
        ({"threshold": math.nan}, "above 0"),
        ({"start": math.inf}, "start"),
        ({"policy": "dubling"}, "doubling"),
        ({"views": 0}, "1 or more"),
        ({"views": 361}, "the source has 360"),
        ({"views": 5, "policy": "doubling"}, "refine or even"),
        ({"max_gap": -1}, "gap"),
        ({"elevations": [0, 20]}, "one elevation"),
        ({"resume": True}, "nothing to resume"),
    ],
)
def test_bad_requests_are_refused_before_any_capture(options, cause):
    table = Drum()
    with pytest.raises(InputError, match=cause):
        explore(table, **options)
    assert table.visited == []


def test_a_threshold_below_the_noise_is_refused():
    table = Drum()
    table.noise = 0.02
    with pytest.raises(InputError, match="below the sensor's noise"):
        explore(table, 0.01)


def test_the_derived_threshold_follows_the_object_and_not_the_frame():
    class Cluttered(Drum):
        def working_image(self, view):
            frame = np.random.default_rng(0).uniform(0, 1, (96, 96)).astype(np.float32)
            frame[:24, :24] = super().working_image(view)
            return frame

    alone, cluttered = (explore(table, policy="doubling") for table in (Drum(), Cluttered()))
    assert cluttered.threshold == pytest.approx(alone.threshold / 4, rel=0.15)
    assert cluttered.dimension == pytest.approx(alone.dimension, rel=0.3)


def test_a_policy_and_features_of_ones_own():
    class Quarters(Policy):
        def moves(self, scan):
            yield from scan.stops[::90]

    run = explore(Drum(), 0.01, Quarters(), features=lambda image: image.mean(axis=0), verify=True)
    assert [c.angle for c in run.captures] == [0, 90, 180, 270]
    assert run.eigenspace.components_.shape == (4, 24)


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("start", [0, 22.5, 270])
def test_a_view_cache_replays_the_very_run_that_explore_makes(policy, start):
    cache = ViewCache.join([ViewCache.take(Drum(step=3), [start], part=(n, 3)) for n in range(3)])
    replayed = cache.replay(0.03, policy, start)
    run = explore(Drum(step=3), 0.03, policy, start, verify=True)
    for got, wanted in zip(replayed.captures, run.captures, strict=True):
        assert (got.angle, got.salient) == (wanted.angle, wanted.salient)
        assert got.residual == pytest.approx(wanted.residual, abs=1e-6)
        assert np.array_equal(got.image, wanted.image)
    assert replayed.dimension == run.dimension
    assert replayed.verification.residuals == pytest.approx(run.verification.residuals, abs=1e-6)


def test_a_view_cache_takes_each_angle_once():
    table = Drum()
    ViewCache.take(table, [0, 90, 180, 270])
    assert sorted(table.visited) == list(range(360))


def test_a_view_cache_too_large_to_hold_is_refused_at_its_first_view():
    table = Drum(step=0.01)
    with pytest.raises(InputError, match="36,000 views"):
        ViewCache.take(table)
    assert len(table.visited) == 1


def test_photographs_keep_their_names_and_bytes(tmp_path):
    with open_source(photograph(tmp_path / "drum")) as table:
        run = explore(table, 0.08, "doubling", out=tmp_path / "run")
    saved = list((tmp_path / "run/views").glob("*.png"))
    assert {path.name for path in saved} == {c.origin["file"] for c in run.salient}
    assert all(p.read_bytes() == (tmp_path / "drum" / p.name).read_bytes() for p in saved)


@pytest.mark.parametrize("features", [None, lambda image: image.mean(axis=0)])
def test_a_view_cache_gives_a_users_policy_the_vectors_themselves(features):
    class Brightest(Refine):  # which does not inherit `linear`
        def moves(self, scan):
            for _ in range(3):
                yield float(scan.vectors[-1].argmax() * 21 % 360)

    cache = replace(ViewCache.take(Drum(step=3)), features=features)
    explorer = cache.follow(0.03, Brightest())
    run = explore(Drum(step=3), 0.03, Brightest(), features=features, verify=True)
    assert [c.angle for c in explorer.scan.captures] == [c.angle for c in run.captures]
    assert cache.residuals(explorer.eigenspace) == pytest.approx(run.verification.residuals)
    assert cache.derived_threshold() == pytest.approx(
        explore(Drum(step=3), features=features).threshold
    )
