"""Explore a duck with a camera on a robot's wrist: python -m scripts.robot_arm [FOLDER]

The world is plain PyBullet. All that it needs of active-vision is in `explore_with`.
"""

import sys

import numpy as np
import pybullet
import pybullet_data
from pybullet_utils.bullet_client import BulletClient
from scipy.spatial.transform import Rotation

from active_vision import Explorer, Pose, View, ViewSpace

CENTRE = np.array([0.55, 0.0, 0.3])  # of the duck, in metres from the foot of the arm
DISTANCE = 0.2  # from there to the camera
WRIST, JOINTS = 6, range(7)
FOLDED = [0, 0.2, 0, -1.4, 0, 1.4, 0]  # the joints' angles, from which each search begins
MOUNT = np.array([0, 0, 0.06])  # where the camera sits on the wrist, whose axes it shares


class World:
    def __init__(self):
        self.bullet = bullet = BulletClient(pybullet.DIRECT)
        bullet.setAdditionalSearchPath(pybullet_data.getDataPath())
        self.arm = bullet.loadURDF("kuka_iiwa/model.urdf", useFixedBase=True)
        upright = bullet.getQuaternionFromEuler([np.pi / 2, 0, 0])
        self.duck = bullet.loadURDF(
            "duck_vhacd.urdf", CENTRE - [0, 0, 0.08], upright, globalScaling=2
        )
        self.stand = bullet.loadURDF(
            "cube.urdf", CENTRE * [1, 1, 0] + [0, 0, 0.11], globalScaling=0.22
        )
        self.limits = np.array([bullet.getJointInfo(self.arm, j)[8:10] for j in JOINTS]).T

    def set_joints(self, angles):
        for joint, angle in enumerate(angles):
            self.bullet.resetJointState(self.arm, joint, angle)

    def camera(self):
        """Its position, and its right, down and forward axes as rows."""
        position, turn = self.bullet.getLinkState(self.arm, WRIST, computeForwardKinematics=1)[4:6]
        rotation = Rotation.from_quat(turn)
        return position + rotation.apply(MOUNT), rotation.as_matrix().T

    def move(self, pose):
        """Give the pose really reached, or None if the arm falls short or touches something."""
        # A camera that goes clockwise sees what a table that turns counter-clockwise would show.
        wanted = Rotation.from_euler("ZX", [-pose.angle - 90, -pose.elevation - 90], degrees=True)
        wrist = CENTRE - wanted.apply(MOUNT + np.array([0, 0, DISTANCE]))
        self.set_joints(FOLDED)
        for _ in range(20):
            angles = self.bullet.calculateInverseKinematics(
                self.arm, WRIST, wrist, wanted.as_quat()
            )
            self.set_joints(np.clip(angles, *self.limits))
        position, axes = self.camera()
        astray = np.linalg.norm(position + DISTANCE * axes[2] - CENTRE) > 0.003
        askew = (wanted.inv() * Rotation.from_matrix(axes.T)).magnitude() > np.radians(1)
        others = (self.duck, self.stand)
        if astray or askew or any(self.bullet.getClosestPoints(self.arm, b, 0.01) for b in others):
            return None
        x, y, z = axes[2]
        return Pose(-np.degrees(np.arctan2(y, x)), -np.degrees(np.arcsin(z)))

    def photograph(self, size=128):
        """The duck on black, and its mask. The arm itself would be in many of the pictures."""
        position, (_, down, forward) = self.camera()
        view = self.bullet.computeViewMatrix(position, position + forward, -down)
        lens = self.bullet.computeProjectionMatrixFOV(72, 1, 0.02, 2)
        _, _, rgba, _, bodies = self.bullet.getCameraImage(size, size, view, lens)
        mask = np.reshape(bodies, (size, size)) == self.duck
        return np.reshape(rgba, (size, size, 4))[..., :3].astype(np.uint8) * mask[..., None], mask


def explore_with(world, space, **settings):
    explorer = Explorer(space, source="duck", **settings)
    while (pose := explorer.ask()) is not None:
        if (reached := world.move(pose)) is None:
            explorer.skip()
        else:
            picture, mask = world.photograph()
            explorer.tell(View(picture, *reached, mask=mask))
    return explorer.result()


if __name__ == "__main__":
    folder = sys.argv[1] if sys.argv[1:] else None
    run = explore_with(World(), ViewSpace.sphere(10, 70, step=5), threshold=0.1, out=folder)
    print(f"{run}\nThe arm could not reach {len(run.skipped)} of the poses asked for.")
