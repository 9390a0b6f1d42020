"""An OpenCV camera, read without pause so that no old frame waits in its queue."""

import logging
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from active_vision.errors import InputError, RunError
from active_vision.imaging.pictures import Image, Picture
from active_vision.turntables.rig.settings import CameraSettings, public_address

_BACKLOG = 600  # frames kept for a reader that is busy, as it is during a move
# For each backend and property: the values that mean manual and automatic, and the property
# to pin where the camera had put it.
_LOCKS: dict[str, dict[str, tuple[int, int, int, int | None]]] = {
    "V4L2": {
        "exposure": (cv2.CAP_PROP_AUTO_EXPOSURE, 1, 3, None),
        "white balance": (cv2.CAP_PROP_AUTO_WB, 0, 1, None),
        "focus": (cv2.CAP_PROP_AUTOFOCUS, 0, 1, None),
    },
    "DSHOW": {
        "exposure": (cv2.CAP_PROP_AUTO_EXPOSURE, 0, 1, cv2.CAP_PROP_EXPOSURE),
        "white balance": (cv2.CAP_PROP_AUTO_WB, 0, 1, None),
        "focus": (cv2.CAP_PROP_AUTOFOCUS, 0, 1, None),
    },
}


class Frame(NamedTuple):
    time: float  # of arrival, by time.monotonic
    thumbnail: Image
    repeat: bool  # the same, byte for byte, as the frame before


def open_capture(device: int | str, timeout: float) -> cv2.VideoCapture:
    """Name the backend, since the meaning of the controls depends on it."""
    # OpenCV and FFmpeg both print the address of a stream that fails, password and all.
    os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    if isinstance(device, str) and "://" in device:
        limit = round(1000 * timeout)
        limits = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, limit, cv2.CAP_PROP_READ_TIMEOUT_MSEC, limit]
        # Each further decoding thread holds back one frame.
        return cv2.VideoCapture(device, cv2.CAP_FFMPEG, [*limits, cv2.CAP_PROP_N_THREADS, 1])
    backends = {"linux": cv2.CAP_V4L2, "win32": cv2.CAP_DSHOW}
    return cv2.VideoCapture(device, backends.get(sys.platform, cv2.CAP_ANY))


class Camera:
    """A thread owns the device, so that every wait here can have a deadline.

    It queues only what `reduce` makes of each picture, and keeps the newest picture whole.
    """

    def __init__(self, settings: CameraSettings, reduce: Callable[[Picture], Image]) -> None:
        self.settings = settings
        self.name = public_address(settings.device)
        self.is_stream = "://" in str(settings.device)
        self.reduce = reduce
        self.picture: Picture = np.empty((0, 0, 3), np.uint8)  # RGB
        self.locked: list[str] = []
        self._frames: deque[Frame] = deque(maxlen=_BACKLOG)
        self._news = threading.Condition()
        self._lock_wanted, self._closing = threading.Event(), threading.Event()
        self._fault: str | None = None
        self._thread = threading.Thread(target=self._run, name="camera", daemon=True)
        self._thread.start()
        with self._news:
            self._news.wait_for(lambda: self._frames or self._fault, 2 * settings.timeout)
        if not self._frames:
            self.close()
            raise InputError(
                f"The camera {self.name} gives no picture. Check camera.device (`rig init` lists "
                "cameras), its cable or password, and that no other program is using it."
            )

    def skip(self) -> None:
        """Forget the frames that have arrived so far."""
        with self._news:
            self._frames.clear()

    def read(self) -> Frame:
        """The oldest frame not yet read or skipped."""
        with self._news:
            self._news.wait_for(lambda: self._frames or self._fault, self.settings.timeout)
            if self._fault or not self._frames:
                raise RunError(
                    f"The camera {self.name} {self._fault or 'stopped sending pictures'}. "
                    "Check its cable, power or network."
                )
            return self._frames.popleft()

    def lock(self) -> None:
        """Hold exposure, white balance and focus where they are, if the backend can."""
        self._lock_wanted.set()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(2.0)  # a read that hangs must not hang us

    def _run(self) -> None:
        fault = "stopped sending pictures"
        try:
            capture = open_capture(self.settings.device, self.settings.timeout)
            try:
                if capture.isOpened():
                    fault = self._stream(capture) or fault
            finally:
                for control in self.locked:  # the settings would outlive this program
                    switch, _, automatic, _ = _LOCKS[capture.getBackendName()][control]
                    capture.set(switch, automatic)
                capture.release()
        except cv2.error:  # its text may hold the address
            fault = "failed"
        finally:
            with self._news:
                self._fault = fault
                self._news.notify_all()

    def _stream(self, capture: cv2.VideoCapture) -> str | None:
        for side, pixels in (
            (cv2.CAP_PROP_FRAME_WIDTH, self.settings.width),
            (cv2.CAP_PROP_FRAME_HEIGHT, self.settings.height),
        ):
            if pixels:
                capture.set(side, pixels)
        last_good = due = time.monotonic()
        while not self._closing.is_set():
            if self._lock_wanted.is_set():
                self._lock_wanted.clear()
                self._lock(capture)
            if time.monotonic() < due and capture.grab():
                continue
            good, pixels_read = capture.read()
            now = time.monotonic()
            if not good:  # a first read, or a damaged frame, may fail without harm
                if now - last_good > min(2.0, self.settings.timeout):
                    return None
                self._closing.wait(0.02)
                continue
            began = time.thread_time()
            last_good, picture = now, cv2.cvtColor(pixels_read, cv2.COLOR_BGR2RGB)
            if self.picture.size and picture.shape != self.picture.shape:
                return "changed the size of its pictures"
            frame = Frame(now, self.reduce(picture), np.array_equal(picture, self.picture))
            # Pass over frames rather than fall behind a camera too large for this computer.
            due = now + 2 * (time.thread_time() - began)
            with self._news:
                self.picture = picture
                self._frames.append(frame)
                self._news.notify_all()
        return None

    def _lock(self, capture: cv2.VideoCapture) -> None:
        locks = _LOCKS.get(capture.getBackendName(), {})
        refused: list[str] = []
        for control, (switch, manual, _, pin) in locks.items():
            if capture.get(switch) == manual and pin is None:
                continue  # the user's own setting, to be left as it is
            held = capture.set(pin, capture.get(pin)) if pin else capture.set(switch, manual)
            (self.locked if held else refused).append(control)
        if refused:
            logging.getLogger(__name__).warning(
                "The camera cannot lock its %s. Drifting brightness is corrected afterwards.",
                " or ".join(refused),
            )
