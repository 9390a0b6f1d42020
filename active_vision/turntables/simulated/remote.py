"""A stage in a process of its own, for the EGL renderer and the window.

OpenGL gives a process one current context, prints from threads of its own, never returns its
memory, and ends the whole process when it finds no display or driver.
"""

import os
import pickle
import subprocess
import sys
from contextlib import suppress
from typing import Any

from active_vision.errors import RunError
from active_vision.geometry import Pose
from active_vision.imaging.pictures import Crop
from active_vision.turntables.simulated.stage import Layer, Stage


class RemoteStage:
    """Takes the arguments of `Stage`. Raises `RunError` once the process is gone."""

    def __init__(self, *arguments: Any) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={
                "EGL_PLATFORM": "surfaceless",
                **os.environ,
                "PYTHONPATH": os.pathsep.join(sys.path),
            },
        )
        self._ask(arguments)

    def draw(self, pose: Pose, window: Crop, table: bool, rider: bool) -> Layer:
        return Layer(*self._ask(("draw", pose, window, table, rider)))

    def show(self, pose: Pose) -> None:
        self._ask(("show", pose))

    def _ask(self, request: tuple[Any, ...]) -> Any:
        assert self._process.stdin
        assert self._process.stdout
        try:
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError) as error:
            self.close()
            raise RunError("PyBullet's OpenGL process stopped. Try the tiny renderer.") from error
        except BaseException:  # an answer left in the pipe would be taken for the next one
            self.close()
            raise

    def close(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()


def serve() -> None:
    """Build the stage, and answer until the other end of the pipe closes."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    try:
        stage, answer = Stage(*pickle.load(sys.stdin.buffer)), None
        while True:
            pickle.dump(answer, answers)
            answers.flush()
            method, *arguments = pickle.load(sys.stdin.buffer)
            answer = getattr(stage, method)(*arguments)
    finally:
        os._exit(0)  # PyBullet's own exit can hang on a window that was closed
