"""Decoding a video file: every frame in order, or one frame again, always upright."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import av.filter
import numpy as np

from active_vision.errors import InputError
from active_vision.imaging.pictures import Crop, Picture

type Scaler = Callable[[av.VideoFrame], Picture]

MAX_FRAMES = 20_000
MAX_FRAME_PIXELS = 40_000_000

# Before version 19, PyAV fails on metadata that is not UTF-8 unless it is told to ignore that.
_LENIENT: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__[:2]) < 19 else {}


def check_limits(path: Path, width: int, height: int, frames: int) -> None:
    if width * height > MAX_FRAME_PIXELS:
        raise InputError(
            f"{path} is {width} x {height}, past the limit of "
            f"{MAX_FRAME_PIXELS // 10**6} megapixels a frame. Scale it down."
        )
    if frames > MAX_FRAMES:
        raise InputError(
            f"{path} is past the limit of {MAX_FRAMES:,} frames. "
            "Trim it to a little more than one turn."
        )


class Clip:
    """The video stream of a file.

    Attributes:
        shape: The width and height of an upright frame.
        packets: How many frames the file promises. Only decoding gives the true count.
        keyframes: The places, among those, of the frames that decode on their own.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._container: av.container.InputContainer | None = None
        self._ahead: Iterator[av.VideoFrame] = iter(())
        self._reached = -1  # the number of the frame last taken from `_ahead`
        self._stamped = False  # whether timestamps tell the frames apart
        self._interval = 0.0  # the nominal seconds between frames
        with self._explained():
            self._index()
            self._rewind()
            if (first := next(self._ahead, None)) is None:
                raise InputError(f"{path} has no frames. Copy or export it again.")
        self._reached = 0
        self._format: av.VideoFormat = first.format
        self._stored: tuple[int, int] = first.width, first.height
        self._turns: int = round(first.rotation / 90) % 4  # anticlockwise, to be upright
        self.shape: tuple[int, int] = self._stored[::-1] if self._turns % 2 else self._stored

    def frames(self) -> Iterator[tuple[float, av.VideoFrame]]:
        """Every frame with its time in seconds from the first. This pass numbers the frames."""
        stamps: list[int | None] = []
        with self._explained():
            self._rewind()
            origin = time = 0.0
            for number, frame in enumerate(self._ahead):
                if frame.is_corrupt or (frame.width, frame.height) != self._stored:
                    fault = "is damaged" if frame.is_corrupt else "changes size"
                    raise InputError(f"{self.path} {fault} at frame {number}. Export it again.")
                if not stamps:
                    origin = frame.time or 0.0
                elif frame.time is not None and self._stamped and frame.time - origin > time:
                    time = frame.time - origin
                else:
                    time, self._stamped = time + self._interval, False
                stamps.append(frame.pts)
                self._reached = number
                yield time, frame
        self._stamps = [stamp or 0 for stamp in stamps]

    def frame(self, number: int) -> av.VideoFrame:
        """Decode one frame again. A seek is trusted only if it meets that frame's timestamp."""
        with self._explained():
            if self._stamped and (frame := self._seek(number)) is not None:
                self._reached = number
                return frame
            if self._stamped or number <= self._reached:
                self._rewind()
            for frame in self._ahead:
                self._reached += 1
                if self._reached >= number:
                    return frame
        raise InputError(f"{self.path} ends before frame {number}. Copy or export it again.")

    def close(self) -> None:
        if self._container is not None:
            self._container.close()
        self._container, self._ahead, self._reached = None, iter(()), MAX_FRAMES

    def scaler(self, box: Crop | None = None, shape: tuple[int, int] | None = None) -> Scaler:
        """What turns this clip's frames into upright pictures of `box`, shrunk to `shape`.

        A frame is cropped and shrunk first, so that converting and turning it cost little.
        """
        box = box or Crop(0, 0, *self.shape)
        shape, (width, height) = shape or (box.width, box.height), self.shape
        for _ in range(self._turns):  # back to the way that the frames are stored
            box = Crop(height - box.y - box.height, box.x, box.height, box.width)
            shape, width, height = shape[::-1], height, width
        graph = av.filter.Graph()
        graph.link_nodes(
            graph.add_buffer(None, width, height, self._format, time_base=Fraction(1, 30)),
            graph.add("crop", f"{box.width}:{box.height}:{box.x}:{box.y}:exact=1"),
            graph.add("scale", f"{shape[0]}:{shape[1]}:flags=area+full_chroma_int+accurate_rnd"),
            graph.add("format", "rgb24"),
            graph.add("buffersink"),
        ).configure()

        def scale(frame: av.VideoFrame) -> Picture:
            graph.vpush(frame)
            return np.ascontiguousarray(np.rot90(graph.vpull().to_ndarray(), self._turns))

        return scale

    def _seek(self, number: int) -> av.VideoFrame | None:
        target = self._stamps[number]
        keyframe = max((key for key in self._key_stamps if key <= target), default=target)
        if not (0 <= self._reached < number and self._stamps[self._reached] >= keyframe):
            container = self._container or self._rewind()
            container.seek(target, stream=self._stream)
            self._ahead = container.decode(self._stream)
        frame = next((frame for frame in self._ahead if (frame.pts or 0) >= target), None)
        return frame if frame is not None and frame.pts == target else None

    def _rewind(self) -> av.container.InputContainer:
        self.close()
        # A playlist under a video's name must not make us fetch anything.
        container: av.container.InputContainer = av.open(
            str(self.path.resolve()), container_options={"protocol_whitelist": "file"}, **_LENIENT
        )
        self._container = container
        if not isinstance(stream := container.streams.best("video"), av.VideoStream):
            raise InputError(f"{self.path} has no video in it, or is truncated. Export it again.")
        if stream.codec_context is None:
            raise InputError(f"{self.path} is in an unknown codec. Export it as H.264.")
        self._stream, stream.codec_context.thread_type = stream, "AUTO"
        self._ahead, self._reached = container.decode(stream), -1
        return container

    def _index(self) -> None:
        """Read the packets without decoding them, to refuse a hopeless file at once."""
        container, stream = self._rewind(), self._stream
        shape = stream.codec_context.width, stream.codec_context.height
        packets, last = [], 0
        for packet in container.demux(stream):
            last = max(last, (packet.dts or 0) + (packet.duration or 0))
            if packet.size and not packet.is_discard:
                packets.append((packet.pts or 0, packet.is_keyframe))
            check_limits(self.path, *shape, len(packets))
        if len(packets) < stream.frames - 2 and last < 0.95 * (stream.duration or np.inf):
            raise InputError(
                f"{self.path} is truncated: it has {len(packets)} of its {stream.frames} frames. "
                "Copy or export it again."
            )
        packets.sort()
        self.packets = len(packets)
        self.keyframes = [place for place, (_, key) in enumerate(packets) if key]
        self._stamps = [stamp for stamp, _ in packets]
        self._key_stamps = [self._stamps[place] for place in self.keyframes]
        # AVI has no timestamps of its own, and those that FFmpeg invents do not survive a seek.
        self._stamped = len(set(self._stamps)) == len(packets) and container.format.name != "avi"
        self._interval = float(1 / (stream.guessed_rate or Fraction(30)))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            self.close()
            raise
        except av.FFmpegError as error:
            self.close()
            raise InputError(
                f"{self.path} cannot be read as a video ({error.strerror}). "
                "If it is truncated or damaged, copy or export it again."
            ) from error
