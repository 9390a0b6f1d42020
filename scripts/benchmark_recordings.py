"""Time and peak memory of exploring 360 photos of 24 megapixels, and a minute of 1080p video.

Run: python -m scripts.benchmark_recordings [FOLDER]
The inputs are made in FOLDER and reused, or else in a temporary folder. Each row is a process of
its own, timed from after its imports.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from active_vision import explore, open_source

TURN_FRAMES, TURNS, RATE = 600, 3, 30


def scene(width, height, views):
    """Yield pictures of a painted drum that turns before still clutter, with sensor grain."""
    rng = np.random.default_rng(0)

    def blotches(rows, columns, shape):
        coarse = rng.integers(20, 235, (rows, columns, 3), dtype=np.uint8)
        return cv2.resize(coarse, shape, interpolation=cv2.INTER_CUBIC)

    side = height // 2
    backdrop, paint = blotches(27, 48, (width, height)), blotches(8, 24, (4096, side))
    grain = rng.integers(0, 9, (height + 64, width, 3), dtype=np.uint8)
    longitudes = np.arcsin(np.linspace(-1, 1, side)) / (2 * np.pi)
    top, left = side // 2, (width - side) // 2
    for view in range(views):
        columns = ((longitudes + view / views) * 4096).astype(int) % 4096
        backdrop[top : top + side, left : left + side] = paint.take(columns, axis=1)
        yield cv2.add(backdrop, grain[rng.integers(64) :][:height])


def make_photos(folder):
    folder.mkdir()
    for view, picture in enumerate(scene(6000, 4000, 360)):
        cv2.imwrite(str(folder / f"IMG_{view:04d}.jpg"), picture, [cv2.IMWRITE_JPEG_QUALITY, 90])


def make_video(path):
    """One turn is encoded, at a phone's bit rate, and its packets are written three times."""
    turn = path.with_name("turn.mp4")
    with av.open(turn, "w") as container:
        settings = {"preset": "ultrafast", "g": str(RATE), "coder": "cabac", "b": "12M"}
        stream = container.add_stream("libx264", RATE, options=settings, width=1920, height=1080)
        for picture in scene(1920, 1080, TURN_FRAMES):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode())
    with av.open(path, "w") as container:
        for lap in range(TURNS):
            with av.open(turn) as source:
                if lap == 0:
                    stream = container.add_stream_from_template(source.streams.video[0])
                for packet in source.demux(video=0):
                    if packet.size:
                        offset = int(Fraction(lap * TURN_FRAMES, RATE) / packet.time_base)
                        packet.pts, packet.dts = packet.pts + offset, packet.dts + offset
                        packet.stream = stream
                        container.mux(packet)


def open_only(source, **options):
    with open_source(source, **options) as table:
        return f"{len(table.stops())} views"


def explore_and_save(source, verify=False, **options):
    with tempfile.TemporaryDirectory() as out, open_source(source, **options) as table:
        run = explore(table, verify=verify, out=out)
        return f"{len(run.captures)} captures of {len(table.stops())} views"


def read_photos(folder, every):
    with open_source(folder) as table:
        for angle in table.stops()[::every]:
            table.working_image(table.capture(angle))


def read_photos_with_opencv(folder, every):
    for path in sorted(folder.iterdir())[::every]:
        picture = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        cv2.resize(picture, (128, 85), interpolation=cv2.INTER_AREA)


def decode_with_opencv(path):
    capture = cv2.VideoCapture(str(path))
    while capture.read()[0]:
        pass


def decode_with_ffmpeg(path):
    with av.open(path) as container:
        container.streams.video[0].codec_context.thread_type = "AUTO"
        for _ in container.decode(video=0):
            pass


def measure(job, arguments, options):
    begun = time.perf_counter()
    note = job(*arguments, **options)
    seconds, usage = time.perf_counter() - begun, resource.getrusage(resource.RUSAGE_SELF)
    return seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), note or ""


def apart(job, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def row(label, job, *arguments, **options):
    seconds, megabytes, note = apart(measure, job, arguments, options)
    print(f"| {label} | {seconds:.1f} | {megabytes:.0f} | {note} |", flush=True)


def main(folder):
    photos, video = folder / "photos", folder / "minute.mp4"
    for path, make in ((photos, make_photos), (video, make_video)):
        if not path.exists():
            apart(make, path)
    columns = "| Seconds | Peak MB | |\n| --- | --- | --- | --- |"
    print(f"| 360 JPEG photos of 6000 x 4000 {columns}")
    row("Open and check every file", open_only, photos)
    row("Explore and save", explore_and_save, photos)
    row("Explore, verify on all 360 and save", explore_and_save, photos, verify=True)
    row("60 working images", read_photos, photos, 6)
    row(
        "60 working images by OpenCV's grey `imread` and `resize`",
        read_photos_with_opencv,
        photos,
        6,
    )
    print(f"\n| A minute of 1080p H.264, 30 frames a second, {TURNS} turns {columns}")
    row("Decode once with FFmpeg, converting nothing", decode_with_ffmpeg, video)
    row("Decode once with OpenCV's `read`", decode_with_opencv, video)
    row("Open: decode, find the turn, keep working images", open_only, video)
    row("The same with `--crop auto`", open_only, video, crop="auto")
    row("Open, explore, verify and save the originals", explore_and_save, video, verify=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
