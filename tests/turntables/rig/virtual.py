"""A table and a camera on a virtual clock, so that default settings test quickly and exactly."""

import math

import av
import cv2
import numpy as np

from active_vision.errors import RunError
from active_vision.turntables import SourceOptions
from active_vision.turntables.rig import Driver, Rig, scanner, turntable
from active_vision.turntables.rig.comparison import Grab
from active_vision.turntables.rig.settings import RigSettings

INTERVAL = 1 / 15


class World:
    """Change the attributes at any time. `when` does so in mid-scan."""

    def __init__(self, monkeypatch, scene, **faults):
        self.scene = scene
        self.lag = 0.3  # seconds
        self.noise = 0.01
        self.gain = lambda time: 1.0
        self.offset = lambda time: 0.0
        self.backlash = 0.0
        self.vibration = 0.0
        self.gear = 1.0
        self.jam = math.inf  # the platter cannot pass this angle going forward
        self.seized = False  # nor move at all
        self.freeze = None  # "exact", or "noisy" as when a frozen picture is compressed anew
        self.stall = 0.0  # seconds for which the stream pauses once, and then stays behind
        self.jpeg = None  # quality
        self.held = 0.0  # seconds for which a new stream repeats its first frame
        self.h264 = None  # an `H264`
        self.unplugged = False
        self.by_hand = False
        self.arm = None  # an `Arm`; the scene then takes the elevation too
        vars(self).update(faults)
        self.now, self.angle, self.slack = 0.0, 0.0, self.backlash / 2
        self.moves = [(-math.inf, -math.inf, 0.0, 0.0)]  # start and end, in time and angle
        self.targets = []
        self.random = np.random.default_rng(1)
        monkeypatch.setattr(scanner, "time", self)
        monkeypatch.setattr(turntable, "Grabber", lambda *arguments: Grabber(self, *arguments))
        monkeypatch.setattr(turntable, "find_driver", lambda name: lambda s: Motor(self, s))

    def monotonic(self):
        return self.now

    def open(self, camera=None, table=None, record=None, tilt=None, **options):
        settings = RigSettings(
            camera={"device": 0} | (camera or {}),
            table={"driver": "virtual"} | (table or {}),
            tilt=tilt,
        )
        return Rig(settings, SourceOptions(**options), record=record)

    def when(self, count, **faults):
        """An `on_capture` that brings on the faults after that many captures."""
        self.seen = []

        def on_capture(capture, view):
            self.seen.append(view)
            if len(self.seen) == count:
                vars(self).update(faults)

        return on_capture

    def turn(self, degrees, seconds):
        slack = min(max(self.slack - degrees, 0), self.backlash)
        pushed, self.slack = degrees - (self.slack - slack), slack
        reached = self.angle if self.seized else min(self.angle + pushed, self.jam)
        self.moves.append((self.now, self.now + seconds, self.angle, reached))
        self.now, self.angle = self.now + seconds, reached

    def angle_at(self, time):
        start, end, origin, target = next(move for move in reversed(self.moves) if move[0] <= time)
        if time < end:
            share = (time - start) / (end - start)
            return origin + (target - origin) * share * share * (3 - 2 * share)
        since = min(time - end, 99)
        return target + self.vibration * math.exp(-since / 0.2) * math.sin(25 * since)


class Arm(World):
    """A tilt axis with the table's kinds of fault, on the world's clock."""

    def __init__(self, world, angle=0.0, **faults):
        self.world, self.angle, self.gear, self.by_hand = world, angle, 1.0, False
        self.backlash = self.slack = self.vibration = 0.0
        self.jam, self.floor, self.seized = math.inf, -math.inf, False
        vars(self).update(faults)
        self.moves, self.targets = [(-math.inf, -math.inf, angle, angle)], []

    now = property(lambda self: self.world.now, lambda self, now: setattr(self.world, "now", now))

    def turn(self, degrees, seconds):
        super().turn(max(degrees, self.floor - self.angle), seconds)

    @property
    def reach(self):
        """The lowest and the highest elevation that it has really been at."""
        return min(move[3] for move in self.moves), max(move[3] for move in self.moves)


class H264:
    """A real encoder and decoder, with ten seconds between key frames."""

    def __init__(self, shape, quality=28):
        self.encoder, self.decoder = (
            av.CodecContext.create("libx264", "w"),
            av.CodecContext.create("h264", "r"),
        )
        self.encoder.height, self.encoder.width = shape[:2]
        self.encoder.pix_fmt, self.encoder.gop_size = "yuv420p", round(10 / INTERVAL)
        self.encoder.framerate, self.encoder.thread_count = round(1 / INTERVAL), 1
        self.encoder.options = {"preset": "veryfast", "tune": "zerolatency", "crf": str(quality)}

    def __call__(self, picture):
        (packet,) = self.encoder.encode(av.VideoFrame.from_ndarray(picture))
        return self.decoder.decode(packet)[0].to_ndarray(format="rgb24")


class Motor(Driver):
    def __init__(self, world, settings):
        super().__init__(settings)
        self.world, self.by_hand, self.count = world, world.by_hand, 0.0
        self.resolution = 0.0 if self.by_hand else 0.1125 * min(1, world.gear)
        if self.by_hand:
            self.count = world.angle

    def position(self):
        return 0.0 if self.by_hand and not hasattr(self, "moved") else self.count

    def move(self, target):
        self.moved = True
        self.world.targets.append(target)
        if self.resolution:
            target = round(target / self.resolution) * self.resolution
        turn, self.count = target - self.count, target
        self.world.turn(turn / self.world.gear, 0.05 + abs(turn) / self.settings.feed)

    def second_axis(self, settings):
        return Motor(self.world.arm, settings)

    def stop(self):
        pass


class Grabber:
    name, locked, is_stream = "virtual", (), True

    def __init__(self, world, settings, reduce):
        self.world, self.settings, self.reduce = world, settings, reduce
        self.time, self.picture, self.shown = world.now, None, None
        self.read()

    def skip(self):
        self.time = max(self.time, self.world.now - INTERVAL)

    def read(self):
        world = self.world
        if world.unplugged:
            raise RunError("The camera stopped sending pictures.")
        self.time += INTERVAL
        if world.stall and self.time > world.now:
            self.time, world.lag, world.stall = self.time + world.stall, world.lag + world.stall, 0
        world.now = max(world.now, self.time)
        previous = self.picture
        if not world.freeze or self.shown is None:
            axes = filter(None, (world, world.arm))
            scene = world.scene(*(axis.angle_at(self.time - world.lag) for axis in axes))
            self.shown = scene * world.gain(self.time) + 255 * world.offset(self.time)
        if previous is None or not (world.freeze == "exact" or self.time < world.held):
            grain = 255 * world.noise * world.random.standard_normal((*self.shown.shape[:2], 1))
            self.picture = (self.shown + grain).clip(0, 255).round().astype(np.uint8)
            if world.jpeg:
                data = cv2.imencode(".jpg", self.picture, [cv2.IMWRITE_JPEG_QUALITY, world.jpeg])[1]
                self.picture = cv2.imdecode(data, cv2.IMREAD_COLOR)
        if world.h264:
            self.picture = world.h264(self.picture)
        repeat = not world.h264 and np.array_equal(previous, self.picture)
        return Grab(self.time, self.reduce(self.picture), repeat)

    def lock(self):
        pass

    def close(self):
        pass
