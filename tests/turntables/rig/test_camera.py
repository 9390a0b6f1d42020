"""The camera's thread: on real streams of our own, and on a stand-in for a USB camera."""

import math
import socket
import threading
import time
from contextlib import closing
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest

from active_vision import InputError, RunError
from active_vision.turntables.rig import camera
from active_vision.turntables.rig.camera import Grabber
from active_vision.turntables.rig.settings import CameraSettings

WIDTH, HEIGHT, FOURCC = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FOURCC
EXPOSURE, BALANCE, FOCUS = cv2.CAP_PROP_AUTO_EXPOSURE, cv2.CAP_PROP_AUTO_WB, cv2.CAP_PROP_AUTOFOCUS


def open_camera(device, **settings):
    return closing(Grabber(CameraSettings(device=device, **settings), lambda picture: picture))


class UsbCamera:
    """OpenCV's V4L2 backend, on a camera with no focus control whose first read fails."""

    backend, platform = "V4L2", "linux"
    sizes = ((640, 480), (1280, 720), (1920, 1080))

    def __init__(self, monkeypatch, controls=None):
        self.controls = controls or {EXPOSURE: 3, BALANCE: 1}
        self.format, self.asked = {WIDTH: 640, HEIGHT: 480, FOURCC: 0}, {}
        self.grabs, self.shape, self.threads = 0, (4, 6, 3), []
        self.alive, self.released = threading.Event(), threading.Event()
        self.alive.set()
        self.isOpened, self.getBackendName = lambda: True, lambda: self.backend
        self.release = self.released.set
        monkeypatch.setattr(camera, "sys", self)
        monkeypatch.setattr(cv2, "VideoCapture", self.open)

    def open(self, *arguments):
        self.threads.append(threading.current_thread())
        return self

    def get(self, key):
        return (self.controls | self.format).get(key, -1)

    def set(self, key, value):
        if key in (WIDTH, HEIGHT):
            self.asked[key] = value
            if len(self.asked) == 2:
                asked = self.asked.pop(WIDTH), self.asked.pop(HEIGHT)
                size = min(self.sizes, key=lambda size: math.dist(size, asked))
                self.format[WIDTH], self.format[HEIGHT] = size
        elif key in self.controls or key == FOURCC:
            (self.format if key == FOURCC else self.controls)[key] = value
        return self.get(key) >= 0

    def grab(self):
        self.alive.wait()
        time.sleep(0.002)
        self.grabs += 1
        return self.grabs > 1

    def retrieve(self):
        return True, np.full(self.shape, (255, 0, 0), np.uint8)


class DirectShowCamera(UsbCamera):
    """The focus reads 1 for automatic and 2 for manual. The exposure's switch cannot be read."""

    backend, platform = "DSHOW", "win32"

    def get(self, key):
        return -1 if key == EXPOSURE else super().get(key)

    def set(self, key, value):
        if key in (cv2.CAP_PROP_WB_TEMPERATURE, cv2.CAP_PROP_WHITE_BALANCE_BLUE_U):
            self.controls[BALANCE] = 0
        elif key == BALANCE and not value:
            self.controls[self.temperature] = 4000  # the factory's
        return super().set(key, 2 if key == FOCUS and value != 1 else value)


def locked_settings(usb, caplog):
    """The controls while the camera is locked. They must be as before once it is closed."""
    before = dict(usb.controls)
    with open_camera(0) as opened:
        assert opened.picture[0, 0].tolist() == [0, 0, 255]
        opened.lock()
        while "cannot lock" not in caplog.text:
            opened.read()
        during = dict(usb.controls)
    assert usb.released.wait(30)
    assert usb.controls == before
    return during


@pytest.mark.parametrize("mode", [0, 1, 3])
def test_controls_are_locked_and_then_given_back(monkeypatch, caplog, mode):
    usb = UsbCamera(monkeypatch, {EXPOSURE: mode, BALANCE: 1})
    assert locked_settings(usb, caplog) == {EXPOSURE: 1, BALANCE: 0}
    assert "cannot lock its focus" in caplog.text


@pytest.mark.parametrize("pin", [cv2.CAP_PROP_WB_TEMPERATURE, cv2.CAP_PROP_WHITE_BALANCE_BLUE_U])
@pytest.mark.parametrize("automatic", [0, 1])
def test_directshow_keeps_the_white_balance_and_manual_settings(
    monkeypatch, caplog, pin, automatic
):
    controls = {EXPOSURE: automatic, BALANCE: automatic, FOCUS: 2 - automatic, pin: 5600}
    usb = DirectShowCamera(monkeypatch, controls)
    usb.temperature = pin
    assert locked_settings(usb, caplog) == {EXPOSURE: automatic, BALANCE: 0, FOCUS: 2, pin: 5600}


@pytest.mark.parametrize(
    ("asked", "size"),
    [
        ({}, (1920, 1080)),
        ({"width": 1280}, (1280, 720)),
        ({"height": 720}, (1280, 720)),
        ({"width": 640, "height": 480}, (640, 480)),
    ],
)
def test_v4l2_is_asked_for_compressed_frames_of_the_right_size(monkeypatch, asked, size):
    usb = UsbCamera(monkeypatch)
    with open_camera(0, **asked):
        assert tuple(usb.format.values()) == (*size, cv2.VideoWriter.fourcc(*"MJPG"))


def test_macos_can_ask_for_permission(monkeypatch):
    usb = UsbCamera(monkeypatch)
    usb.platform = "darwin"
    with open_camera(0):
        assert usb.threads[0] is threading.current_thread()


@pytest.mark.parametrize(("work", "stride"), [(1, 1), (15, 1), (20, 2), (40, 3)])
def test_frames_are_dropped_only_when_they_take_over_half_the_time(monkeypatch, work, stride):
    def reduce(picture):
        clock.spent += work / 1000
        return picture

    usb = UsbCamera(monkeypatch)
    clock = SimpleNamespace(spent=0, monotonic=lambda: usb.grabs / 30)
    clock.thread_time = lambda: clock.spent
    monkeypatch.setattr(camera, "time", clock)
    with closing(Grabber(CameraSettings(device=0), reduce)) as opened:
        times = [opened.read().time for _ in range(6)]
    assert np.diff(times) == pytest.approx(stride / 30)


@pytest.mark.parametrize(("codec", "suspect"), [("libx264", False), ("mjpeg", True)])
def test_a_repeated_frame_is_suspect_only_where_each_is_sent_whole(
    tmp_path, monkeypatch, codec, suspect
):
    monkeypatch.setattr(time, "thread_time", lambda: 0)  # a file is read faster than it is reduced
    pixels = "yuvj420p" if suspect else "yuv420p"
    with av.open(path := tmp_path / "still.mkv", "w") as file:
        stream = file.add_stream(codec, 30, width=32, height=32, pix_fmt=pixels)
        still = av.VideoFrame.from_ndarray(np.full((32, 32, 3), 90, np.uint8))
        for frame in [still] * 20 + [None]:
            file.mux(stream.encode(frame))
    with open_camera(f"file://{path}") as opened:
        assert opened.read().repeat is False
        assert opened.read().repeat == suspect


def test_a_read_that_hangs_has_a_deadline(monkeypatch):
    usb = UsbCamera(monkeypatch)
    with open_camera(0) as opened:
        opened.settings = opened.settings.model_copy(update={"timeout": 0.1})
        usb.alive.clear()
        with pytest.raises(RunError, match="stopped sending"):
            while True:
                opened.read()
        usb.alive.set()


def test_a_change_of_size_is_a_fault(monkeypatch):
    usb = UsbCamera(monkeypatch)
    with open_camera(0) as opened, pytest.raises(RunError, match="changed the size"):
        usb.shape = (8, 6, 3)
        while True:
            opened.read()


@pytest.mark.parametrize("scheme", ["http", "rtsp"])
@pytest.mark.parametrize("server", ["refusing", "mute", "unauthorised"])
def test_a_stream_that_fails_does_not_show_its_password(scheme, server, capfd, monkeypatch):
    def deny():
        with listener.accept()[0] as connection:
            connection.recv(4096)
            connection.sendall(f"{scheme.upper()}/1.0 401 Unauthorized\r\n\r\n".encode())

    monkeypatch.setenv("OPENCV_FFMPEG_LOGLEVEL", "56")
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        if server != "refusing":
            listener.listen()
        if server == "unauthorised":
            threading.Thread(target=deny, daemon=True).start()
        host = f"127.0.0.1:{listener.getsockname()[1]}"
        with pytest.raises(InputError, match=host) as refusal:
            open_camera(f"{scheme}://me:hunter2@{host}/live?pwd=hunter2", timeout=0.2)
    assert "hunter2" not in str(refusal.value) + "".join(capfd.readouterr())
