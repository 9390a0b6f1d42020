"""The example of a robot arm, against PyBullet's own account of where the wrist is."""

import numpy as np
import pytest

from active_vision import Pose, ViewSpace, load_run
from scripts.robot_arm import CENTRE, DISTANCE, JOINTS, World, explore_with


@pytest.fixture(scope="module")
def world():
    return World()


def test_the_arm_explores_what_it_can_reach(world, tmp_path):
    space = ViewSpace.sphere(10, 70, step=15)
    explore_with(world, space, threshold=0.1, size=32, verify=True, out=tmp_path)
    run, reachable = load_run(tmp_path), [pose for pose in space if world.move(pose)]
    assert run.skipped
    assert not set(run.skipped) & set(reachable)
    assert 5 < len(run.captures) < len(reachable) == len(run.verification.residuals)
    assert run.verification.worst_residual < 1.2 * run.threshold
    assert all(0.05 < capture.view.mask.mean() < 0.5 for capture in run.kept)


@pytest.mark.parametrize("pose", [Pose(90, 20), Pose(270, 40), Pose(10, 65)])
def test_the_pose_told_is_where_the_camera_is(world, pose):
    reached = world.move(pose)
    assert Pose.checked(reached) == pytest.approx(pose, abs=1)
    position, (right, down, _) = world.camera()
    angle, elevation = np.radians(reached)
    outward = np.array([-np.cos(angle), np.sin(angle), np.tan(elevation)]) * np.cos(elevation)
    assert position == pytest.approx(CENTRE + DISTANCE * outward, abs=0.003)
    assert abs(right[2]) < 0.02 and down[2] < 0  # it is upright
    joints = [state[0] for state in world.bullet.getJointStates(world.arm, JOINTS)]
    assert (np.abs(joints) <= world.limits[1]).all()
