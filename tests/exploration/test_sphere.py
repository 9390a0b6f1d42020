import shutil

import numpy as np
import pytest

from active_vision import explore, load_run, open_source
from active_vision.exploration.view_cache import ViewCache
from tests.exploration.curves import Painted, bars, residuals


@pytest.fixture(scope="module")
def robot():
    with open_source("robot", size=32, step=7.5) as table:
        return ViewCache.take(table, sphere=(0, 75))


def separations(poses, others):
    """Degrees along great circles."""
    a, b = (np.radians(np.array([*some])) for some in (poses, others))
    cosines = np.cos(a[:, 1:]) * np.cos(b[:, 1]) * np.cos(a[:, :1] - b[:, 0])
    return np.degrees(np.arccos(np.clip(cosines + np.sin(a[:, 1:]) * np.sin(b[:, 1]), -1, 1)))


@pytest.mark.parametrize("threshold", [0.04, 0.055, 0.07])
def test_refine_meets_the_threshold_and_beats_even_spacing(robot, threshold):
    run = robot.replay(threshold)
    worst, even = (
        run.verification.worst_residual,
        robot.replay(threshold, "even", views=len(run.captures)),
    )
    assert 0.8 * threshold < worst < min(1.05 * threshold, even.verification.worst_residual)
    assert run.estimated_worst_residual == pytest.approx(worst, rel=0.15)
    assert np.corrcoef(run.estimate.residuals, run.verification.residuals)[0, 1] > 0.8


@pytest.mark.parametrize("repeats", [1, 2, 3, 4, 6])
def test_the_first_poses_are_not_twins_on_an_object_that_repeats(repeats):
    def waves(angle, elevation):
        x, y = np.mgrid[-1:1:16j, -1:1:16j]
        return 0.5 + 0.4 * np.sin(3 * x - np.radians(repeats * angle)) * np.cos(
            2 * y - elevation / 20
        )

    run = explore(Painted(waves, step=10), 0.02, sphere=(0, 60), verify=True)
    assert run.verification.worst_residual < 0.02
    assert len(run.captures) <= 12  # they span five dimensions


def test_the_camera_does_not_dart_about(robot):
    run = robot.replay(0.04)
    assert run.travel / len(run.captures) < 45  # moves in a random order average 98 degrees


def test_a_vase_needs_views_up_and_down_but_not_round():
    vase = Painted(lambda angle, elevation: bars()(3 * elevation, 0), step=5)
    run = explore(vase, 0.03, sphere=(0, 75), verify=True)
    assert run.verification.worst_residual <= 0.03
    assert len(run.captures) <= 1.5 * len(set(run.verification.elevations))


@pytest.mark.parametrize("policy", ["refine", "even", "doubling"])
def test_no_pose_is_farther_than_half_of_max_gap_from_a_kept_view(robot, policy):
    run = robot.replay(0.2, policy, max_gap=50)
    assert separations(robot.spaces[0], (c.pose for c in run.kept)).min(axis=1).max() <= 25.001
    assert len(run.kept) < 45


@pytest.mark.parametrize("policy", ["refine", "even"])
@pytest.mark.parametrize(("views", "max_gap"), [(1, None), (4, None), (60, None), (60, 50)])
def test_views_are_spent_exactly(robot, policy, views, max_gap):
    run = robot.replay(0.05, policy, views=views, max_gap=max_gap)
    assert len({capture.pose for capture in run.kept}) == len(run.captures) == views


def test_photographs_from_41_directions(shared, tmp_path):
    folder, rows = tmp_path / "cow", ["file,angle,elevation"]
    folder.mkdir()
    for path in (shared / "data/photos/eth-80").glob("cow1-???-???.png"):
        _, polar, azimuth = path.stem.split("-")
        rows.append(f"{shutil.copy(path, folder)},{azimuth},{90 - int(polar)}")
    (folder / "views.csv").write_text("\n".join(rows))
    with open_source(folder) as table:
        explore(table, 0.13, verify=True, out=tmp_path / "run")
        views = [table.working_image(table.look_from(pose)) for pose in table.view_space()]
    run = load_run(tmp_path / "run")
    worst = residuals(views, [capture.image for capture in run.captures]).max()
    assert len(run.captures) < len(views) == 41
    assert run.verification.worst_residual == pytest.approx(worst, abs=1e-5)
    assert worst < 1.15 * 0.13
