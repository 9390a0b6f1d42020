"""From a decoded video frame to an upright RGB picture, at little cost beside the decoding."""

from fractions import Fraction

import av
import av.filter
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
        if self._graph is None:
            self._graph = graph = av.filter.Graph()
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
