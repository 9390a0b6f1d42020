"""A camera with the faults of a real one, served as an MJPEG stream on loopback."""

import math
import socket
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from http.server import ThreadingHTTPServer
from queue import SimpleQueue

import cv2
import numpy as np

from active_vision.imaging.pictures import Picture

_DRIFT_PERIOD = 20.0  # seconds
_QUALITY = [cv2.IMWRITE_JPEG_QUALITY, 90]
_HEAD = b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n"
_PART = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n"


class Webcam:
    """Films `scene()`. Its attributes may be changed while it runs, to bring on a fault."""

    def __init__(self, scene: Callable[[], Picture], lag: int, noise: float, drift: float) -> None:
        self.scene = scene
        self.lag = lag  # frames
        self.noise = noise
        self.drift = drift
        self.frozen = False  # repeats its last frame
        self.plugged = True
        self._pipeline: deque[bytes] = deque()
        self._viewers: list[SimpleQueue[bytes | None]] = []
        self._random = np.random.default_rng(0)
        self._began = time.monotonic()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._serve)  # type: ignore[arg-type]
        self.url = f"http://127.0.0.1:{self._server.server_port}/stream.mjpg"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def expose(self) -> None:
        """Take one frame, and send the one that has waited for `lag` frames."""
        if not self._viewers:
            self._pipeline.clear()
            return
        frozen = self.frozen and self._pipeline
        self._pipeline.append(self._pipeline[-1] if frozen else self._encode(self.scene()))
        while len(self._pipeline) > self.lag + 1:
            self._pipeline.popleft()
        for viewer in list(self._viewers):
            viewer.put(self._pipeline[0] if self.plugged else None)

    def close(self) -> None:
        for viewer in list(self._viewers):
            viewer.put(None)
        self._server.shutdown()
        self._server.server_close()

    def _encode(self, picture: Picture) -> bytes:
        phase = 2 * math.pi * (time.monotonic() - self._began) / _DRIFT_PERIOD
        pixels = np.atleast_3d(picture)[..., ::-1] * np.float32(1 + self.drift * math.sin(phase))
        if self.noise:
            grain = self._random.standard_normal((*picture.shape[:2], 1), np.float32)
            pixels += 255 * self.noise * grain
        return cv2.imencode(".jpg", cv2.convertScaleAbs(pixels.clip(0)), _QUALITY)[1].tobytes()

    def _serve(self, viewer: socket.socket, *_: object) -> None:
        """Whatever is asked for, the answer is the stream."""
        self._viewers.append(frames := SimpleQueue[bytes | None]())
        with suppress(ConnectionError):
            viewer.recv(4096)
            viewer.sendall(_HEAD)
            while jpeg := frames.get():
                viewer.sendall(_PART % (len(jpeg), jpeg))
        self._viewers.remove(frames)
