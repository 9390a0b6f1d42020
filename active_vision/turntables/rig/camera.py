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
from active_vision.turntables.rig.comparison import Grab
from active_vision.turntables.rig.settings import CameraSettings, public_address

_BACKLOG = 600  # frames kept for a reader that is busy: at 30 a second, three turns of the table
_ANY_SIZE = 16384  # more pixels than a camera has along a side; V4L2 grants the nearest size
_MJPG = cv2.VideoWriter.fourcc(*"MJPG")


class _Control(NamedTuple):
    """An automatic control of a camera. The values are those of OpenCV's backends."""

    switch: int
    manual: int  # what the switch reads when the control is off
    automatic: int | None = None  # what turns it on again, if not the value that it read before
    pins: tuple[int, ...] = ()  # the setting to write back, where the switch would reset it


_CONTROLS = {
    "V4L2": {
        "exposure": _Control(cv2.CAP_PROP_AUTO_EXPOSURE, 1),
        "white balance": _Control(cv2.CAP_PROP_AUTO_WB, 0),
        "focus": _Control(cv2.CAP_PROP_AUTOFOCUS, 0),
    },
    # DirectShow cannot read the exposure's switch, so a lock could not be undone.
    "DSHOW": {
        "white balance": _Control(
            cv2.CAP_PROP_AUTO_WB,
            0,
            pins=(cv2.CAP_PROP_WB_TEMPERATURE, cv2.CAP_PROP_WHITE_BALANCE_BLUE_U),  # by version
        ),
        "focus": _Control(cv2.CAP_PROP_AUTOFOCUS, 2, automatic=1),
    },
}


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
    capture = cv2.VideoCapture(device, backends.get(sys.platform, cv2.CAP_ANY))
    if sys.platform == "linux":
        # OpenCV would ask for 640 x 480, and uncompressed frames, which USB carries slowly.
        capture.set(cv2.CAP_PROP_FOURCC, _MJPG)
        _resize(capture, _ANY_SIZE, _ANY_SIZE)
    return capture


def _resize(capture: cv2.VideoCapture, width: int | None, height: int | None) -> None:
    """A backend acts only once it has both sides, so a missing one keeps the picture's shape."""
    sides = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT
    old_width, old_height = (max(capture.get(side), 1) for side in sides)
    if scale := (width or 0) / old_width or (height or 0) / old_height:
        capture.set(sides[0], width or round(scale * old_width))
        capture.set(sides[1], height or round(scale * old_height))


class Grabber:
    """A thread owns the device, so that every wait here can have a deadline.

    It queues only what `reduce` makes of each picture, and keeps the newest picture whole.
    """

    def __init__(self, settings: CameraSettings, reduce: Callable[[Picture], Image]) -> None:
        self.settings = settings
        self.name = public_address(settings.device)
        self.is_stream = "://" in str(settings.device)
        self.reduce = reduce
        self.picture: Picture = np.empty((0, 0, 3), np.uint8)  # RGB
        self.locked: dict[str, tuple[int, float]] = {}  # each with the setting that frees it
        self._frames: deque[Grab] = deque(maxlen=_BACKLOG)
        self._news = threading.Condition()
        self._lock_wanted, self._closing = threading.Event(), threading.Event()
        self._fault: str | None = None
        if sys.platform == "darwin" and not self.is_stream:
            # Only the main thread can show the request for permission to use a camera.
            open_capture(settings.device, settings.timeout).release()
        self._thread = threading.Thread(target=self._run, name="camera", daemon=True)
        self._thread.start()
        with self._news:
            self._news.wait_for(lambda: self._frames or self._fault, 2 * settings.timeout)
        if not self._frames:
            self.close()
            raise InputError(
                f"The camera {self.name} gives no picture. Check camera.device (`rig init` lists "
                "cameras), its cable or password, that this program is allowed to use it, and that "
                "no other program is using it."
            )

    def skip(self) -> None:
        """Forget the frames that have arrived so far."""
        with self._news:
            self._frames.clear()

    def read(self) -> Grab:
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
                for setting in self.locked.values():  # a lock would outlive this program
                    capture.set(*setting)
                capture.release()
        except cv2.error:  # its text may hold the address
            fault = "failed"
        finally:
            with self._news:
                self._fault = fault
                self._news.notify_all()

    def _stream(self, capture: cv2.VideoCapture) -> str | None:
        _resize(capture, self.settings.width, self.settings.height)
        # H.264 and its kin send only what has changed, so at rest they do repeat frames.
        whole_frames = not self.is_stream or capture.get(cv2.CAP_PROP_FOURCC) == _MJPG
        last_good = due = time.monotonic()
        while not self._closing.is_set():
            if self._lock_wanted.is_set():
                self._lock_wanted.clear()
                self._lock(capture)
            good = capture.grab()
            if good and time.monotonic() < due:
                continue
            began = time.thread_time()
            if good:
                good, pixels_read = capture.retrieve()
            now = time.monotonic()
            if not good:  # a first read, or a damaged frame, may fail without harm
                if now - last_good > min(2.0, self.settings.timeout):
                    return None
                self._closing.wait(0.02)
                continue
            last_good, picture = now, cv2.cvtColor(pixels_read, cv2.COLOR_BGR2RGB)
            if self.picture.size and picture.shape != self.picture.shape:
                return "changed the size of its pictures"
            repeat = whole_frames and np.array_equal(picture, self.picture)
            frame = Grab(now, self.reduce(picture), repeat)
            # Pass over frames rather than fall behind a camera too large for this computer.
            due = now + 2 * (time.thread_time() - began)
            with self._news:
                self.picture = picture
                self._frames.append(frame)
                self._news.notify_all()
        return None

    def _lock(self, capture: cv2.VideoCapture) -> None:
        controls = _CONTROLS.get(capture.getBackendName(), {})
        refused = [name for name in _CONTROLS["V4L2"] if controls and name not in controls]
        for name, (switch, manual, automatic, pins) in controls.items():
            if (was := capture.get(switch)) == manual:
                continue  # the user's own setting, to be left as it is
            writes = [(pin, capture.get(pin)) for pin in pins] or [(switch, manual)]
            # OpenCV reads -1 for what a camera or its backend lacks.
            if was >= 0 and any(value >= 0 and capture.set(key, value) for key, value in writes):
                self.locked[name] = switch, automatic or was
            else:
                refused.append(name)
        if refused:
            logging.getLogger(__name__).warning(
                "The camera cannot lock its %s. Drifting brightness is corrected afterwards.",
                " or ".join(refused),
            )
