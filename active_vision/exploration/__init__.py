"""The loop that explores an object, its policies, and the record that it leaves."""

from active_vision.exploration.capture import Capture
from active_vision.exploration.explorer import Explorer
from active_vision.exploration.policies import Morph, Move, Policy, Refine
from active_vision.exploration.predictors import GaussianProcess, Morphing, Prediction, Predictor
from active_vision.exploration.run import Run, load_run
from active_vision.exploration.scan import Scan
from active_vision.exploration.turntable import explore
from active_vision.exploration.verification import Verification

__all__ = [
    "Capture",
    "Explorer",
    "GaussianProcess",
    "Morph",
    "Morphing",
    "Move",
    "Policy",
    "Prediction",
    "Predictor",
    "Refine",
    "Run",
    "Scan",
    "Verification",
    "explore",
    "load_run",
]
