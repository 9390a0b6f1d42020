"""The loop that the caller owns."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from active_vision import (
    Camera,
    Eigenspace,
    Explorer,
    InputError,
    Policy,
    Pose,
    Turntable,
    View,
    ViewSpace,
    explore,
    load_run,
)
from active_vision.exploration import GaussianProcess, Refine
from tests.drum import Drum
from tests.exploration.curves import Painted, bars, residuals

POLICIES = ["doubling", "every", "refine", "even"]
SPACES = {
    "ring": ViewSpace.ring(5),
    "arc": ViewSpace.arc(300, 60, 4),
    "rings": ViewSpace.ring(15, [0, 30]),
    "sphere": ViewSpace.sphere(0, 60, 20),
    "list": ViewSpace(np.random.default_rng(0).uniform(0, [360, 70], (50, 2))),
}


def look(pose):
    return np.uint8(255 * bars()(*pose))


def drive(explorer, look=look, reachable=lambda pose: True):
    while (pose := explorer.ask()) is not None:
        if reachable(pose):
            explorer.tell(look(pose))
        else:
            explorer.skip()
    return explorer.result()


def files(folder):
    return sorted(path.relative_to(folder) for path in folder.rglob("*"))


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("threshold", [None, 0.04])
def test_the_same_pictures_give_the_same_run_as_explore(policy, threshold):
    explorer = Explorer(ViewSpace.ring(5), threshold, policy, 30, verify=True)
    ours = drive(explorer, lambda pose: Drum().capture(pose.angle).picture)
    theirs = explore(Drum(step=5), threshold, policy, 30, verify=True)
    assert (ours.captures, ours.threshold) == (theirs.captures, theirs.threshold)
    assert ours.verification.worst_residual == pytest.approx(theirs.verification.worst_residual)


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("space", SPACES.values(), ids=SPACES)
def test_every_policy_works_in_every_space_and_is_measured_truly(policy, space):
    run = drive(Explorer(space, 0.08, policy, verify=True))
    assert {capture.pose for capture in run.captures} <= set(space)
    views = [look(pose) / 255 for pose in space]
    admitted = [capture.image for capture in run.captures if capture.admitted]
    salient = [capture.image for capture in run.salient]
    assert run.verification.residuals == pytest.approx(residuals(views, admitted), abs=1e-5)
    assert run.verification.salient_residuals == pytest.approx(residuals(views, salient), abs=1e-4)


@pytest.mark.parametrize("space", SPACES.values(), ids=SPACES)
def test_the_derived_threshold_is_the_same_for_every_policy(space):
    tasks = [{"policy": policy} for policy in POLICIES] + [{"views": 3}, {"compact": True}]
    runs = [drive(Explorer(space, **task)) for task in tasks]
    assert len({run.threshold for run in runs}) == 1
    assert runs[POLICIES.index("refine")].probes == 0
    assert len(drive(Explorer(space, views=12)).journal.entries) == 12


@pytest.mark.parametrize("unit", [1e-4, 3, 100])
def test_the_units_of_floats_and_features_change_nothing_but_the_threshold(unit):
    def faint(pose):
        return 0.005 * bars()(*pose)

    plain, scaled = (
        drive(Explorer(SPACES["ring"]), lambda p, u=u: u * faint(p)) for u in (1, unit)
    )
    features = drive(Explorer(SPACES["ring"], features=lambda x: unit * x.ravel()), faint)
    for run in (scaled, features):
        assert [c.angle for c in run.captures] == [c.angle for c in plain.captures]
        assert run.threshold == pytest.approx(unit * plain.threshold, rel=1e-4)


@pytest.mark.parametrize("bits", [8, 10, 12])
def test_pictures_that_fill_few_of_their_sixteen_bits_lose_no_views(bits):
    full = drive(Explorer(SPACES["ring"]))
    dim = drive(Explorer(SPACES["ring"]), lambda pose: np.uint16(look(pose)) << (bits - 8))
    assert dim.threshold == pytest.approx(full.threshold * 2 ** (bits - 16), rel=0.1)
    assert len(dim.salient) == pytest.approx(len(full.salient), rel=0.2)


def test_a_policy_may_yield_the_poses_on_offer():
    class Fifths(Policy):
        def moves(self, scan):
            yield from list(scan.space)[::5]

    run = drive(Explorer(SPACES["rings"], 0.1, Fifths()))
    assert [capture.pose for capture in run.captures] == list(SPACES["rings"])[::5]


def test_depth_is_explored_in_millimetres_and_saved_untouched(tmp_path):
    def depth(pose):
        return np.float32(800 + 100 * bars()(*pose))

    run = drive(Explorer(SPACES["ring"], 8, verify=True), depth)
    assert 4 < run.verification.worst_residual < 8.5
    for capture in load_run(run.save(tmp_path)).kept:
        assert np.array_equal(capture.view.picture, depth(capture.pose))
    with pytest.raises(InputError, match="8 grey levels"):
        drive(Explorer(SPACES["ring"], 8))


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (np.zeros((24, 64, 4), np.uint8), "fourth channel"),
        (np.zeros((24, 64), int), "uint8"),
        (np.zeros((25, 64), np.uint8), "differs from the first"),
        (np.zeros((24, 64)), "differs from the first"),
        (np.full((24, 64), np.nan), "NaN"),
        (np.ma.masked_equal(np.eye(24, 64, dtype=np.uint8), 1), "masked"),
        (np.zeros(5, np.uint8), "shape"),
        (None, "uint8"),
    ],
)
def test_a_bad_picture_is_refused_and_changes_nothing(bad, cause):
    explorer = Explorer(SPACES["ring"], 0.1)
    explorer.tell(look(explorer.ask()))
    pose = explorer.ask()
    with pytest.raises(InputError, match=cause):
        explorer.tell(bad)
    with pytest.raises(InputError, match="no pose"):
        explorer.tell(look(pose), reached=(np.nan, 0))
    assert explorer.ask() == pose
    assert drive(explorer).captures == drive(Explorer(SPACES["ring"], 0.1)).captures


def test_telling_needs_a_question():
    explorer = Explorer(SPACES["ring"], 0.1)
    for answer in (lambda: explorer.tell(look((0, 0))), explorer.skip):
        with pytest.raises(InputError, match="ask first"):
            answer()
    with pytest.raises(InputError, match="nothing has been captured"):
        explorer.result()


@pytest.mark.parametrize("space", SPACES.values(), ids=SPACES)
def test_the_pose_really_reached_is_recorded(space):
    explorer, reached = Explorer(space, 0.1), []
    while (pose := explorer.ask()) is not None:
        reached.append(Pose((pose.angle - 3.25) % 360, pose.elevation + 0.5))
        explorer.tell(look(reached[-1]), reached=reached[-1])
    assert np.allclose([capture.pose for capture in explorer.result().captures], reached)


@given(st.sampled_from(POLICIES), st.sampled_from(list(SPACES)), st.integers(0, 359), st.booleans())
def test_skipped_poses_are_left_out(policy, name, wall, limited):
    def reachable(pose):
        return (pose.angle - wall) % 360 > 50

    views = 12 if limited and policy in ("refine", "even") else None
    run = drive(Explorer(SPACES[name], None, policy, views=views, verify=True), look, reachable)
    assert all(reachable(capture.pose) for capture in run.captures)
    assert not any(map(reachable, run.skipped))
    assert len(run.verification.angles) == sum(map(reachable, SPACES[name]))
    assert len(run.captures) == (views or len(run.captures))


def test_views_are_left_unspent_when_no_pose_is_left_to_try():
    run = drive(Explorer(ViewSpace.ring(45), 0.06, views=8), look, lambda p: p.angle < 200)
    assert len(run.captures) == 5
    run = drive(Explorer(ViewSpace.ring(60), 0.06, views=6), look, lambda p: p.angle < 200)
    assert len(run.captures) == 4


def test_refine_meets_the_threshold_beside_a_wall():
    run = drive(Explorer(ViewSpace.ring(), 0.06, verify=True), look, lambda p: 40 < p.angle < 300)
    assert run.verification.worst_residual < 1.05 * 0.06


@pytest.mark.parametrize("threshold", [None, 0.1])
def test_skipping_everything_is_an_error(threshold):
    with pytest.raises(InputError, match="Every pose was skipped"):
        drive(Explorer(SPACES["arc"], threshold), look, lambda pose: False)


def test_a_result_on_the_way_disturbs_nothing():
    explorer = Explorer(SPACES["ring"])
    for _ in range(4):
        explorer.tell(look(explorer.ask()))
    early = explorer.result()
    assert drive(explorer).captures == drive(Explorer(SPACES["ring"])).captures
    assert (len(early.captures), early.dimension, early.threshold_reached) == (4, 4, False)


def test_the_caller_may_reuse_its_array(tmp_path):
    buffer = np.empty((24, 64), np.uint8)

    def overwrite(pose):
        buffer[:] = look(pose)
        return buffer

    run = drive(Explorer(SPACES["ring"], 0.1), overwrite)
    for again in (load_run(run.save(tmp_path)), pickle.loads(pickle.dumps(run))):
        assert all(np.array_equal(c.view.picture, look(c.pose)) for c in again.captures)


def test_resuming_replays_pictures_and_skips(tmp_path):
    def reachable(pose):
        return pose.angle != 45

    whole = drive(Explorer(SPACES["ring"]), look, reachable)
    first = Explorer(SPACES["ring"], out=tmp_path)
    for _ in range(11):
        first.tell(look(first.ask())) if reachable(first.ask()) else first.skip()
    asked = []
    second = Explorer(SPACES["ring"], out=tmp_path, resume=True)
    run = drive(second, lambda pose: asked.append(pose) or look(pose), reachable)
    assert run.captures == whole.captures == load_run(tmp_path).captures
    assert len(asked) == len(run.journal.entries) - 11
    assert load_run(tmp_path).skipped == (Pose(45, 0),)


@pytest.mark.parametrize("repeatable", [True, False])
def test_save_writes_what_explore_writes(tmp_path, repeatable):
    run = explore(Drum(step=5, repeatable=repeatable), policy="doubling", out=tmp_path / "a")
    run.save(tmp_path / "b")
    load_run(tmp_path / "b").save(tmp_path / "c")
    for copy in (tmp_path / "b", tmp_path / "c"):
        assert files(copy) == files(tmp_path / "a")
        for path in ("run.json", "views/views.csv", "views/001.png"):
            assert (copy / path).read_bytes() == (tmp_path / "a" / path).read_bytes()
    with pytest.raises(InputError, match="not empty"):
        run.save(tmp_path / "b")
    assert len(repr(run)) < 160


def test_a_mask_and_a_camera_travel_with_any_view(tmp_path):
    class Known(Turntable):
        step = 30

        def capture(self, angle, elevation=None):
            picture, camera = look((angle, 0)), Camera(np.eye(3), angle * np.eye(4))
            return View(picture, angle, mask=picture > 128, camera=camera)

    explore(Known(), 0.1, out=tmp_path)
    for capture in load_run(tmp_path).kept:
        assert np.array_equal(capture.view.mask, look(capture.pose) > 128)
        assert capture.view.camera.extrinsics[0, 0] == capture.angle


def test_refine_steers_by_the_eigenspace_that_is_saved(monkeypatch):
    honest = explore(Painted(bars()), 0.05)
    products, precision = Eigenspace.products, Eigenspace.precision
    monkeypatch.setattr(Eigenspace, "products", lambda space: products(space) / 4)
    monkeypatch.setattr(Eigenspace, "precision", lambda space: precision(space) * 4)
    assert [c.pose for c in explore(Painted(bars()), 0.025).captures] == [
        c.pose for c in honest.captures
    ]


def test_the_saved_eigenspace_merges_with_a_plain_one():
    other = Eigenspace().partial_fit(np.ones(24 * 64))
    run = drive(Explorer(SPACES["ring"], 0.1))
    assert run.eigenspace.merge(other).n_samples_seen_ == len(run.captures) + 1


def test_a_policy_takes_its_predictor():
    def wary(scan, poses):
        prediction = GaussianProcess()(scan, poses)
        return prediction._replace(residuals=2 * prediction.residuals)

    doubled = explore(Painted(bars()), 0.1, Refine(wary))
    halved = explore(Painted(bars()), 0.05)
    assert [c.angle for c in doubled.captures] == [c.angle for c in halved.captures]


@pytest.mark.parametrize("land", [lambda a: round(a / 15) * 15, lambda a: min(a, 100)])
def test_captures_may_land_on_one_angle(land):
    explorer = Explorer(ViewSpace.ring(3), 0.03)
    while (pose := explorer.ask()) is not None:
        explorer.tell(look(reached := Pose(land(pose.angle))), reached)
    assert explorer.result().threshold_reached is False


def test_a_float_run_that_begins_with_a_skip_resumes(tmp_path):
    first = Explorer(SPACES["ring"], out=tmp_path)
    first.ask(), first.skip(), first.tell(1.5 * look(first.ask()))
    drive(Explorer(SPACES["ring"], out=tmp_path, resume=True), lambda pose: 1.5 * look(pose))
    assert load_run(tmp_path).float_pictures
    with pytest.raises(InputError, match="other settings: poses"):
        Explorer(ViewSpace.grid([*range(0, 355, 5), 357], 0), out=tmp_path, resume=True)


def test_poses_skipped_in_verification_are_on_record():
    run = drive(
        Explorer(ViewSpace.ring(10), 0.1, "even", views=4, verify=True),
        look,
        lambda pose: pose.angle % 90 == 0,
    )
    assert (len(run.verification.angles), len(run.skipped)) == (4, 32)


def test_views_are_spent_although_skips_upset_max_gap():
    explorer = Explorer(SPACES["sphere"], 0.1, "even", max_gap=60, views=14)
    run = drive(explorer, look, lambda pose: not (pose.angle < 25 or 100 < pose.angle < 140))
    assert len(run.captures) == 14


def test_a_mask_must_fit_its_picture():
    explorer = Explorer(SPACES["ring"])
    with pytest.raises(InputError, match="mask has shape"):
        explorer.tell(View(look(explorer.ask()), 0, mask=np.ones((2, 2), bool)))


class Sevenths(Policy):
    def moves(self, scan):
        for pose in [*scan.space][::7] * 2:
            yield pose
            assert scan.captures


@pytest.mark.parametrize("policy", ["every", "doubling", Sevenths])
@pytest.mark.parametrize("name", ["arc", "sphere"])
def test_a_skipped_pose_is_never_asked_for_again(policy, name):
    refused = []

    def reachable(pose):
        return 30 < pose.angle < 320 or refused.append(pose)

    run = drive(Explorer(SPACES[name], None, policy, verify=True), look, reachable)
    assert list(run.skipped) == refused


def test_resuming_does_not_ask_for_a_pose_skipped_in_verification(tmp_path):
    settings = {"views": 4, "verify": True, "out": tmp_path}
    first = drive(Explorer(ViewSpace.ring(30), 0.1, "even", **settings), look, lambda p: p[0] != 30)
    again = drive(Explorer(ViewSpace.ring(30), 0.1, "even", **settings, resume=True))
    assert first.skipped == again.skipped == (Pose(30),)
    assert len(again.verification.angles) == 11


def test_a_probe_may_fall_where_a_capture_landed_by_mistake():
    explorer = Explorer(ViewSpace.ring(10), None, "even", views=2)
    explorer.ask(), explorer.tell(look((40, 0)), reached=Pose(40))
    for _ in range(5):
        if (pose := explorer.ask()) is not None:
            explorer.skip() if pose.angle == 40 else explorer.tell(look(pose))
    assert explorer.ask() is None


def test_a_ring_is_explored_although_its_first_lap_is_out_of_reach():
    explorer = Explorer(ViewSpace.ring(2, [0, 50]), 0.06, verify=True)
    run = drive(explorer, look, lambda pose: pose.elevation == 0 or 50 < pose.angle < 100)
    assert {capture.elevation for capture in run.captures} == {0, 50}
    assert run.verification.worst_residual < 1.1 * 0.06


def test_views_end_with_the_poses_that_can_be_told_apart():
    space = ViewSpace((angle + off, angle / 9) for angle in (0, 90, 180) for off in (0, 9e-7))
    assert len(drive(Explorer(space, 0.1, "even", views=6)).captures) == 3


@pytest.mark.filterwarnings("error")
def test_one_capture_vouches_for_no_other_pose_of_a_surface():
    for space in (SPACES["list"], ViewSpace((10, elevation) for elevation in range(0, 90, 9))):
        run = drive(Explorer(space, 0.01, views=1))
        assert run.threshold_reached is False
        assert np.count_nonzero(run.estimate.residuals) == len(space) - 1


def test_a_surface_is_explored_with_pictures_of_a_few_pixels():
    def few(pose):
        return np.uint8(128 + 100 * np.sin(np.radians([[pose[0], 5 * pose[1], 2 * pose[0]]])))

    for noise in (0, 0.02):
        run = drive(Explorer(SPACES["sphere"], 0.05, views=14, noise=noise), few)
        assert np.isfinite(run.estimate.residuals).all()


@pytest.mark.parametrize("source", [Path("cup"), {"robot": "arm"}])
def test_settings_may_be_of_other_types(source):
    run = drive(Explorer(SPACES["ring"], 0.1, verify=np.True_, source=source))
    assert "measured" in repr(run)
