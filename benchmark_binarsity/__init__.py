"""Binarsity: binned features with fused neighbours, as proxes and scikit-learn estimators."""

from importlib.metadata import version

from .core.operators import prox_binarsity, prox_tv
from .models.adjusting.adjust import adjust
from .models.assessment.review import review
from .models.binarizer import Binarizer
from .models.cut_points.table import cut_tests
from .models.estimators import (
    BinarsityClassifier,
    BinarsityClassifierCV,
    BinarsityRegressor,
    BinarsityRegressorCV,
    load_model,
)
from .models.intervals.table import effect_intervals
from .models.scorecard.card import scorecard
from .models.stability import cut_stability
from .models.survival import BinarsitySurvival, BinarsitySurvivalCV
from .moved import keep_old_paths

__version__ = version("benchmark_binarsity")
keep_old_paths()

__all__ = [
    "Binarizer",
    "BinarsityClassifier",
    "BinarsityClassifierCV",
    "BinarsityRegressor",
    "BinarsityRegressorCV",
    "BinarsitySurvival",
    "BinarsitySurvivalCV",
    "adjust",
    "cut_stability",
    "cut_tests",
    "effect_intervals",
    "load_model",
    "prox_binarsity",
    "prox_tv",
    "review",
    "scorecard",
]
