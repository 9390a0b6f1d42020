"""Predicting the residuals of views not yet seen, from the eigenspace of those that were."""

from active_vision.exploration.predictors.morphing import Morphing, MorphRecord
from active_vision.exploration.predictors.prediction import NOISE_SHARE, Prediction, Predictor
from active_vision.exploration.predictors.process import GaussianProcess
from active_vision.exploration.predictors.ring import RingFit
from active_vision.exploration.predictors.surface import SurfaceFit

__all__ = [
    "NOISE_SHARE",
    "GaussianProcess",
    "MorphRecord",
    "Morphing",
    "Prediction",
    "Predictor",
    "RingFit",
    "SurfaceFit",
]
