import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from active_vision.geometry import bundle, calibration
from tests.export.studio import rotation_errors


def sighted(count, shift=0, noise=2e-4, pitch=25, extent=0.2):
    """Tracks of random points through an ideal lens, what is known of the turn, and the truth."""
    random, angles = np.random.default_rng(0), np.linspace(0, 2 * np.pi, count, endpoint=False)
    turns = Rotation.from_euler("zx", [(a, np.radians(90 + pitch)) for a in angles])
    point, step = np.indices((400, 8)).reshape(2, -1)
    view = (point + step * (1 + point % (count // 36))) % count
    seen = turns[view].apply(random.uniform(-1, 1, (400, 3))[point] * extent) + np.array([0, 0, 1])
    places = 1.5 * seen[:, :2] / seen[:, 2:] + [shift, 0] + random.normal(0, noise, (len(view), 2))
    tracks = bundle.Tracks.of(point, view, places, np.tile(np.eye(2), (len(view), 1, 1)))
    return tracks, calibration.Setup(angles, np.zeros(count, int), pixel=1e-3), turns


def test_noise_does_not_look_like_a_pincushion_lens():
    tracks, turn, _ = sighted(36, noise=5e-3)
    rows = calibration.first_fit(tracks, turn, 0)
    slots = np.full(rows.shape, -1)
    slots[:, : bundle.DISTANCE] = range(bundle.DISTANCE)
    rows[:, bundle.ANGLE] = turn.angles
    fit = bundle.adjust(rows, slots, tracks, noise=5e-3)
    assert abs(fit.rows[0, bundle.DISTORTION]) < 2 * fit.spread[0, bundle.DISTORTION]


def test_tracks_that_meet_behind_the_camera_do_not_stop_the_fit():
    tracks, turn, turns = sighted(36)
    stray = tracks.point < 20
    tracks.place[stray] = np.random.default_rng(0).uniform(-3, 3, (stray.sum(), 2))
    rows = calibration.first_fit(tracks, turn, 0)
    assert rotation_errors(bundle.poses(rows)[..., :3], turns.as_matrix()).max() < 0.5


def test_a_flat_object_from_above_whose_points_move_along_the_axis():
    tracks, turn, _ = sighted(36, pitch=50, extent=[0.2, 0.005, 0.15])
    broadside = tracks.total(np.cos(turn.angles[tracks.view]) ** 2) > 0.75 * tracks.lengths
    rows = calibration.first_fit(tracks.only(broadside), turn, 0)
    assert np.degrees(rows[0, [bundle.PITCH, bundle.ROLL]]) == pytest.approx([50, 0], abs=2)


@pytest.mark.parametrize(("count", "shift"), [(36, 0.03), (36, -0.1), (120, 0)])
def test_a_shift_of_the_principal_point_across_the_axis_is_found(count, shift):
    tracks, turn, turns = sighted(count, shift)
    rows, _ = calibration.calibrate(tracks, calibration.first_fit(tracks, turn, 0), turn)
    assert bundle.principal_points(rows)[0] == pytest.approx([shift, 0], abs=0.004)
    assert rotation_errors(bundle.poses(rows)[..., :3], turns.as_matrix()).max() < 0.2
    assert calibration.off_centre(rows) == (abs(shift) > 0.05)
