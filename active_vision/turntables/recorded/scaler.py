"""From a decoded video frame to an upright RGB picture, at little cost beside the decoding."""

from fractions import Fraction

import av
import av.filter
import cv2
import numpy as np

from active_vision.imaging.pictures import Crop, Picture

_AREA = "flags=area+full_chroma_int+accurate_rnd"


class Scaler:
    """Crops a frame to `box` and shrinks it to `shape`, and only then converts and turns it."""

    def __init__(self, box: Crop, shape: tuple[int, int], turns: int) -> None:
        self._box, self._shape, self._turns = box, shape, turns
        self._graph: av.filter.Graph | None = None

    def __call__(self, frame: av.VideoFrame) -> Picture:
        box = self._box
        while (
            frame.format.name in ("yuv420p", "yuvj420p")
            and box == (0, 0, frame.width, frame.height)
            and box.width % 4 == box.height % 4 == 0
            and box.width >= 3.5 * self._shape[0]
        ):
            frame = _halved(frame)
            box = Crop(0, 0, frame.width, frame.height)
        if self._graph is None:
            self._graph = graph = av.filter.Graph()
            graph.threads = 1  # the decoder has the cores
            graph.link_nodes(
                graph.add_buffer(
                    width=frame.width,
                    height=frame.height,
                    format=frame.format,
                    time_base=frame.time_base or Fraction(1, 30),
                ),
                graph.add("crop", f"{box.width}:{box.height}:{box.x}:{box.y}:exact=1"),
                graph.add("scale", f"{self._shape[0]}:{self._shape[1]}:{_AREA}"),
                graph.add("format", "rgb24"),
                graph.add("buffersink"),
            ).configure()
        self._graph.vpush(frame)
        return np.ascontiguousarray(np.rot90(self._graph.vpull().to_ndarray(), self._turns))


def _halved(frame: av.VideoFrame) -> av.VideoFrame:
    """OpenCV averages blocks of 2 x 2 several times faster than FFmpeg's general scaler."""
    half = av.VideoFrame(frame.width // 2, frame.height // 2, frame.format.name)
    half.colorspace, half.color_range = frame.colorspace, frame.color_range
    for large, small in zip(_planes(frame), _planes(half), strict=True):
        cv2.resize(large, small.shape[::-1], small, interpolation=cv2.INTER_AREA)
    return half


def _planes(frame: av.VideoFrame) -> list[Picture]:
    return [
        np.frombuffer(memoryview(plane), np.uint8).reshape(plane.height, -1)[:, : plane.width]
        for plane in frame.planes
    ]
