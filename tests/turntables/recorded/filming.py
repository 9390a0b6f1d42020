"""Pictures and clips of a painted drum, whose true angles are known."""

from fractions import Fraction

import av
import cv2
import numpy as np
from PIL import Image


def blotches(rows, columns, shape, seed):
    coarse = np.random.default_rng(seed).integers(20, 235, (rows, columns, 3), dtype=np.uint8)
    return cv2.resize(coarse, shape, interpolation=cv2.INTER_CUBIC)


PAINT = blotches(5, 14, (3600, 48), 1)
# The same from opposite sides, but for one small mark.
TWOFOLD = np.tile(blotches(5, 7, (1800, 48), 2), (1, 2, 1))
TWOFOLD[18:30, 300:600] = 255


def drum(angle, paint=PAINT):
    """A 64 x 48 picture."""
    longitudes = np.degrees(np.arcsin(np.linspace(-0.98, 0.98, 48)))
    picture = np.zeros((48, 64, 3), np.uint8)
    picture[:, 8:56] = paint[:, np.round((longitudes + angle) * 10).astype(int) % 3600]
    return picture


def in_clutter(picture, x=200, y=120):
    scene = cv2.resize(blotches(24, 32, (32, 24), 3), (320, 240), interpolation=cv2.INTER_NEAREST)
    scene[y : y + 48, x : x + 48] = picture[:, 8:56]
    return scene


def with_hand(picture, progress):
    """Paint a hand that has crossed that share of the picture."""
    height, width = picture.shape[:2]
    centre, axes = (round(progress * width), height // 2), (width // 5, height // 3)
    return cv2.ellipse(picture, centre, axes, 0, 0, 360, (225, 180, 150), -1)


def roughened(pictures):
    """Sensor noise, drifting exposure and a slight tremble."""
    rng = np.random.default_rng(4)
    for number, picture in enumerate(pictures):
        shift = np.float32([[1, 0, 0.15 * np.sin(number / 7)], [0, 1, rng.normal(0, 0.08)]])
        moved = cv2.warpAffine(picture, shift, picture.shape[1::-1], borderMode=cv2.BORDER_REFLECT)
        noise = 3 * rng.standard_normal(picture.shape, np.float32)
        yield (moved * (1 + 0.05 * np.sin(number / 40)) + noise).clip(0, 255).astype(np.uint8)


def photograph(folder, names, angles=None):
    folder.mkdir(parents=True, exist_ok=True)
    angles = np.arange(len(names)) * 360 / len(names) if angles is None else angles
    for name, angle in zip(names, angles, strict=True):
        Image.fromarray(drum(angle)).save(folder / name)
    return folder


def film(path, pictures, *, times=None, codec="libx264", rotation=0, pixels="yuv420p", **settings):
    pictures = list(pictures)
    height, width = pictures[0].shape[:2]
    if codec == "libx264":
        settings = {"preset": "veryfast", "crf": "20", "g": "25"} | settings
    index_first = {"movflags": "faststart"} if path.suffix == ".mp4" else {}
    with av.open(path, "w", container_options=index_first) as container:
        stream = container.add_stream(codec, 25, options=settings)
        encoder = stream.codec_context
        encoder.width, encoder.height = width, height
        encoder.pix_fmt, encoder.thread_count = pixels, 1
        if times is not None:
            encoder.time_base = Fraction(1, 1000)
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24")
            if times is not None:
                frame.pts, frame.time_base = round(1000 * times[number]), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    if rotation:  # into the track header's matrix, since older versions of PyAV cannot write it
        cos, sin = np.cos(np.radians(rotation)), np.sin(np.radians(rotation))
        matrix = np.round(np.multiply([cos, -sin, 0, sin, cos], 2**16)).astype(">i4").tobytes()
        before, after = path.read_bytes().split(b"tkhd", 1)
        path.write_bytes(before + b"tkhd" + after[:40] + matrix + after[60:])
    return path
