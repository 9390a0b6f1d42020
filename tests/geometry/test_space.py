from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from active_vision import InputError, Pose, ViewSpace
from active_vision.geometry.pose import distance, short_path, travel


def test_a_ring_rises_from_its_start():
    space = ViewSpace.ring(100, elevation=[30, 0], start=-30)
    assert list(space) == [(angle, e) for e in (30, 0) for angle in (330, 70, 170, 270)]
    assert (space.stops.tolist(), space.surface, space.whole_turn) == (
        [330, 430, 530, 630],
        False,
        True,
    )
    assert space.starting_at(160)[0] == Pose(170, 30)


def test_an_arc_has_both_ends_and_starts_at_one():
    space = ViewSpace.arc(350, 15, step=10)
    assert [pose.angle for pose in space] == [350, 0, 10, 15]
    assert list(space.starting_at(10)) == list(space) == list(ViewSpace(reversed(list(space))))


def test_a_sphere_has_both_its_edges():
    space = ViewSpace.sphere(-10, 75)
    assert (space.elevations[0], space.elevations[-1], space.surface) == (-10, 75, True)
    assert np.diff(space.elevations).max() <= 4


@given(st.lists(st.tuples(st.integers(-720, 720), st.integers(-90, 90)), min_size=1))
def test_a_list_keeps_each_pose_once_and_its_rings_hold_them_all(poses):
    space = ViewSpace(poses)
    assert sorted(space) == sorted({(angle % 360, elevation) for angle, elevation in poses})
    assert np.hstack(space.rings).tolist() == list(range(len(space)))
    assert all((np.diff(space.poses[rows, 0]) >= 0).all() for rows in space.rings)
    assert not space.whole_turn or space[0] == (poses[0][0] % 360, poses[0][1])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: ViewSpace([]), "list of 1"),
        (lambda: ViewSpace([(0, 91)]), "no pose"),
        (lambda: ViewSpace([0, 10]), "no pose"),
        (lambda: ViewSpace.ring(0), "above 0"),
        (lambda: ViewSpace.ring(1e-9), "limit"),
        (lambda: ViewSpace.ring(1, [0, 0]), "each once"),
        (lambda: ViewSpace.sphere(75, 0), "lower elevation"),
        (lambda: ViewSpace.sphere(0, 75, 0.05), "limit"),
        (lambda: ViewSpace.arc(0, 360), "Use ring"),
    ],
)
def test_a_bad_space_is_refused(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


def test_distance_goes_the_shorter_way_round():
    assert distance((358, 10), (1, 14)) == 5
    assert travel([(350, 0), (20, 0), (10, 0), (10, 25)]) == 65


@given(st.integers(0, 99))
def test_a_short_path_is_near_the_shortest(seed):
    start, *poses = np.random.default_rng(seed).uniform(0, [360, 75], (7, 2))
    order = short_path(start, np.array(poses))
    assert sorted(order) == list(range(6))
    shortest = min(travel([start, *path]) for path in permutations(poses))
    assert travel([start, *np.array(poses)[order]]) <= 1.3 * shortest


def test_poses_that_differ_only_by_rounding_are_alike():
    turn = np.radians(np.arange(0, 720, 5))
    x, y = np.cos(turn), np.sin(turn)
    poses = np.degrees([np.arctan2(y, x), np.arctan2(0.5, np.hypot(3 * x, 3 * y))]).T
    assert len(set(poses[:, 1])) > 1
    space = ViewSpace(poses)
    assert (len(space), len(space.elevations), space.surface) == (72, 1, False)
