"""Sources of views: one protocol, met by the simulator, by recordings and by real rigs."""

from active_vision.turntables.options import SourceOptions
from active_vision.turntables.protocol import Turntable
from active_vision.turntables.sources import open_source
from active_vision.turntables.view import View

__all__ = ["SourceOptions", "Turntable", "View", "open_source"]
