"""A connection to PyBullet that prints nothing."""

import ctypes
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from active_vision.errors import InputError

_C_LIBRARY = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
_REDIRECTING = threading.RLock()


@contextmanager
def silence() -> Iterator[None]:
    """Discard what C code prints. PyBullet writes to the descriptors, past Python's streams."""
    with _REDIRECTING, open(os.devnull, "wb") as void:  # noqa: PTH123
        _C_LIBRARY.fflush(None)
        saved = {stream: os.dup(stream) for stream in (1, 2)}
        try:
            for stream in saved:
                os.dup2(void.fileno(), stream)
            yield
        finally:
            _C_LIBRARY.fflush(None)
            for stream, original in saved.items():
                os.dup2(original, stream)
                os.close(original)


def import_pybullet() -> Any:
    try:
        with silence():
            import pybullet
    except ImportError as error:
        raise InputError(
            f"The simulator needs PyBullet, which cannot be imported ({error}). Compile it with "
            '`pip install setuptools` and then `CXXFLAGS="-O3 -DNDEBUG -flto" pip install '
            "--no-build-isolation pybullet`. In a clone, `python scripts/run.py demo` does so. "
            "Photos, videos and real rigs work without it."
        ) from error
    return pybullet


class Client:
    """PyBullet's functions, bound to a world of their own so that several tables can coexist."""

    def __init__(self, window: bool = False) -> None:
        self.api = import_pybullet()
        with silence():
            self._id = self.api.connect(self.api.GUI if window else self.api.DIRECT)
        # The cache goes by file name, is shared by the whole process and is never freed.
        self.setPhysicsEngineParameter(enableFileCaching=0)

    def __getattr__(self, function: str) -> Callable[..., Any]:
        return partial(getattr(self.api, function), physicsClientId=self._id)

    def close(self) -> None:
        with silence():
            self.disconnect()
