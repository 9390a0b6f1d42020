"""Where a camera can stand, and what it is like. It knows nothing of pictures."""

from active_vision.geometry.camera import Camera
from active_vision.geometry.pose import Pose, shorter_turn
from active_vision.geometry.space import ViewSpace

__all__ = ["Camera", "Pose", "ViewSpace", "shorter_turn"]
